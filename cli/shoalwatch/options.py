"""Options that several commands take, and the settings that they make."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shoalwatch_sync.errors import InputError

if TYPE_CHECKING:
    from shoalwatch_agent.settings import CameraSettings, Site


class ProfileName(StrEnum):
    reef = "reef"
    tank = "tank"


Sources = Annotated[list[Path], Argument(metavar="VIDEO...", help="Videos, still pictures, or folders of them.")]
Profile = Annotated[ProfileName | None, Option(help="The kind of scene; reef unless the configuration says.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="An agent configuration, for its site and camera.")]
Start = Annotated[str | None, Option(metavar="TIME", help="When each source begins, as 2024-06-01T09:30.")]
Timezone = Annotated[str | None, Option(metavar="ZONE", help="The site's time zone, as Asia/Taipei.")]
DateOrder = Annotated[
    str | None, Option(metavar="dmy|mdy|ymd", help="How to read a date such as 01_06_2024 in a name.")
]
Fps = Annotated[float | None, Option(metavar="N", help="The true frame rate, for files that misstate it.")]
Camera = Annotated[str | None, Option(metavar="ID", help="The camera's id; it also picks one from the configuration.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw a picture too: .png, .svg or .pdf.")]
Among = Annotated[str | None, Option(metavar="PATTERN", help="Only boxes whose labels match this count, as '[A-Z_]+'.")]
Tracks = Annotated[Path | None, Option("--results", metavar="DIR", help="What `analyse` wrote, for tables of times.")]
FirstDay = Annotated[list[str] | None, Option(metavar="DATE", help="The first day, by the site's clock.")]
LastDay = Annotated[list[str] | None, Option(metavar="DATE", help="The last day.")]
Padding = Annotated[float, Option(min=0, max=2, help="The margin around the fish in a picture, in fish lengths.")]
NewBundle = Annotated[Path, Option(metavar="BUNDLE", help="A new folder for the bundle.")]
Version = Annotated[str, Option(metavar="TEXT", help="The version that the manifest states.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seeds every random choice.")]
Database = Annotated[str, Option(metavar="PATH_OR_URL", help="The master database.")]
ServedDatabase = Annotated[str, Option(metavar="PATH_OR_URL", envvar="MASTER", help="The master database.")]


def chosen_settings(
    config: Path | None,
    *,
    profile: ProfileName | None,
    camera: str | None,
    fps: float | None,
    timezone: str | None = None,
    date_order: str | None = None,
) -> "tuple[CameraSettings, Site]":
    """The configuration's camera and site, with the options laid over them."""
    from shoalwatch_agent.service.config import DeviceConfig
    from shoalwatch_agent.settings import CameraSettings, Site
    from shoalwatch_sync.support.config import read_config, validated

    device = read_config(config, DeviceConfig) if config else DeviceConfig()
    camera_values = {}
    if device.cameras:
        chosen = [entry for entry in device.cameras if entry.id == camera or len(device.cameras) == 1]
        if not chosen:
            names = ", ".join(entry.id for entry in device.cameras)
            raise InputError(f"{config}: pick a camera with --camera: {names}")
        camera_values = chosen[0].model_dump(include=set(CameraSettings.model_fields))
    if camera is not None:
        camera_values["id"] = camera
    if profile:
        camera_values["profile"] = profile.value
    if fps is not None:
        camera_values["fps"] = fps
    settings = validated(CameraSettings, camera_values, "the camera's options")

    site_values = device.site.model_dump()
    if timezone:
        site_values["timezone"] = timezone
    if date_order:
        site_values["date_order"] = date_order
    return settings, validated(Site, site_values, "the site's options")
