"""The sprites of fish that scenes are filled with: real ones cut out of footage, and drawn ones."""

from collections.abc import Sequence

from shoalwatch_agent.arrays import Pixels
from shoalwatch_training.scenes.anatomy import side_view, top_view
from shoalwatch_training.scenes.chance import Chance

_TRIES_FOR_A_CUTOUT = 6
_MOST_ENLARGEMENT = 2.5


class Stock:
    """The fish that there are to lay."""

    def __init__(self, cutouts: Sequence[Pixels], chance: Chance, drawn: int) -> None:
        self.cutouts = cutouts
        self.from_side = [side_view(chance) for _ in range(drawn)]
        self.from_above = [top_view(chance) for _ in range(drawn)]

    def any_side(self, chance: Chance, length: float, real_share: float) -> Pixels:
        """A real fish is not enlarged into a blur while there is a drawn one."""
        if self.cutouts and chance.happens(real_share):
            for _ in range(_TRIES_FOR_A_CUTOUT):
                cutout = chance.pick(self.cutouts)
                if length < _MOST_ENLARGEMENT * cutout.shape[1]:
                    return cutout
        return chance.pick(self.from_side)
