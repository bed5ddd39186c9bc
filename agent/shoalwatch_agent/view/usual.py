"""What a camera's clean view looks like. A live camera's is kept for months, since a lens fouls over weeks."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from pydantic import BaseModel

from shoalwatch_agent.arrays import Floats

CELLS = (8, 5)
"""Across and down."""

MaskShares = tuple[tuple[float, float, float, float], ...]


class SavedView(BaseModel):
    """A `UsualView` as the device stores it."""

    masks: MaskShares
    """Those under which it was learned."""
    detail: list[list[float]]
    landmarks: list[list[float]] | None
    grey: bool | None = None
    other: "SavedView | None" = None
    has_colour: bool | None = None


@dataclass
class UsualView:
    detail: Floats = field(default_factory=lambda: np.zeros(CELLS[::-1], np.float32))
    """How sharp each cell is."""
    landmarks: Floats | None = None
    """The edges in a thumbnail of the scenery."""
    grey: bool | None = None
    """The camera's mode when these were learned."""
    other: "UsualView | None" = None
    """The same for its other mode, since by infrared light the same scene looks quite different."""
    has_colour: bool | None = None
    """False once the camera has been grey by day, and None until it is known."""

    def switch(self, grey: bool) -> None:
        if self.grey is not None and grey != self.grey:
            coming = self.other or UsualView()
            self.other = UsualView(self.detail, self.landmarks)
            self.detail = coming.detail
            self.landmarks = coming.landmarks
        self.grey = grey

    def forget(self) -> None:
        self.landmarks = None
        self.other = None
        self.detail[:] = 0

    def saved(self, masks: MaskShares) -> SavedView | None:
        if self.landmarks is None and self.has_colour is None:
            return None
        return SavedView(
            masks=masks,
            detail=self.detail.tolist(),
            landmarks=None if self.landmarks is None else self.landmarks.astype(float).round(4).tolist(),
            grey=self.grey,
            other=self.other.saved(masks) if self.other else None,
            has_colour=self.has_colour,
        )

    @classmethod
    def restored(cls, saved: SavedView | None, masks: MaskShares) -> Self:
        if not saved:
            return cls()
        if saved.masks != masks:
            return cls(has_colour=saved.has_colour)
        return cls(
            detail=np.array(saved.detail, np.float32),
            landmarks=None if saved.landmarks is None else np.array(saved.landmarks, np.float32),
            grey=saved.grey,
            other=cls.restored(saved.other, masks) if saved.other else None,
            has_colour=saved.has_colour,
        )
