"""What differs between a camera on a reef and one on a tank. Other code asks a profile, and never for its name."""

from dataclasses import dataclass
from typing import Literal

from shoalwatch_agent.video.frames import WORKING_PIXELS

ProfileName = Literal["reef", "tank"]


@dataclass(frozen=True)
class Profile:
    working_pixels: int
    """How large frames are analysed, unless the user says otherwise."""
    is_sunlit: bool
    """The sun then tells when the camera ought to see."""
    is_textured: bool
    """Low contrast alone then means murk. Plain walls have none to begin with."""
    is_enclosed: bool
    """The same fish stay in view, within walls that the tank settings describe."""
    identifies_fish: bool
    """Its tracks are named by the shipped species model, and kept for people to review."""
    measures_stock: bool
    """Its fish get outlines and keypoints, and its windows get tank metrics and a welfare state."""


PROFILES: dict[ProfileName, Profile] = {
    "reef": Profile(
        working_pixels=WORKING_PIXELS,
        is_sunlit=True,
        is_textured=True,
        is_enclosed=False,
        identifies_fish=True,
        measures_stock=False,
    ),
    "tank": Profile(
        working_pixels=640 * 480,  # Seen from above, fish are thin, and their outlines need the detail.
        is_sunlit=False,
        is_textured=False,
        is_enclosed=True,
        identifies_fish=False,
        measures_stock=True,
    ),
}
