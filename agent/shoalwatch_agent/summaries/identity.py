"""Which footage was analysed, where it was filmed, and with which models and settings."""

from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from zoneinfo import ZoneInfo

from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.video.doubts import NO_RATE
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.video.start_time import StartTime, start_time
from shoalwatch_models.bundle import AnyManifest
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import Analysis, Deployment, ModelVersion


def analysis_of(
    camera: CameraSettings, site: Site, manifests: Sequence[AnyManifest], simulated: bool, boxes: BoxTable | None = None
) -> Analysis:
    settings = camera.result_changing() | {"site_species": None if site.species is None else sorted(site.species)}
    if boxes:
        settings["boxes"] = digest_of([boxes.frames.tolist(), boxes.boxes.tolist()])
    software = version("shoalwatch")
    return Analysis(
        id=digest_of([software, [manifest.model_dump(mode="json") for manifest in manifests], settings, simulated]),
        simulated=simulated,
        software=software,
        models={m.task: ModelVersion(name=m.name, version=m.version, sha256=m.sha256) for m in manifests},
        settings=settings,
    )


def deployment_of(camera: CameraSettings, site: Site, simulated: bool) -> Deployment:
    place = {"camera": camera.id, "profile": camera.profile, "site": site.name, "simulated": simulated}
    place |= site.model_dump(include={"timezone", "latitude", "longitude"})
    return Deployment.model_validate({"id": digest_of(place), **place})


def origin_of_file(
    video: VideoFile, start: datetime | None, site: Site, analysis: Analysis, deployment: Deployment
) -> Origin:
    """`start` is the time that a user gives for it. Video that an agent saved says for itself what it is."""
    saved = video.saved
    if saved:
        source = saved.source
        zone = ZoneInfo(site.timezone) if site.timezone else None
        began = StartTime(saved.start, saved.time_source, saved.time_in_doubt, zone)
    else:
        began = start_time(video.path, video.created, start, site.timezone, site.date_order, video.stated_s)
        if video.rate_is_assumed:
            began = began.doubted(NO_RATE)
        source = _source_of(video, deployment.camera)
    name = video.path.name.encode(errors="replace").decode()
    return Origin(source, name, began, analysis, deployment, video.losses, video=video)


def _source_of(video: VideoFile, camera: str) -> str:
    """Two blank files may be the same byte for byte, so their own times tell them apart."""
    if not video.opening.is_blank:
        return video.digest
    own_time = start_time(video.path, video.created, None, None).utc  # No option or zone changes this one.
    return digest_of([video.digest, camera, own_time.isoformat()])
