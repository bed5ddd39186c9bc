"""The records that say where, and with which models and settings, footage was analysed."""

from collections.abc import Sequence
from importlib.metadata import version

from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_models.bundle import AnyManifest
from shoalwatch_sync.records import Analysis, Deployment, ModelVersion, digest_of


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
