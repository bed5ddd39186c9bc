"""The models that one camera's settings call for."""

from shoalwatch_agent.behaviour.model import BehaviourModel
from shoalwatch_agent.detection.large import shipped_large_manifest
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.species.voting import Voter, load_species_model
from shoalwatch_agent.tank.keypoint_model import KeypointModel
from shoalwatch_agent.tank.outlines import MIDLINE
from shoalwatch_models.bundle import SHIPPED, AnyManifest
from shoalwatch_models.listening import Model


class CameraModels:
    def __init__(self, camera: CameraSettings, site: Site, detects: bool) -> None:
        """Loads them. One that `detects` nothing, because its boxes are given, needs no detector."""
        self._camera = camera
        self.detector: FishNetwork | None = None
        if detects and camera.uses_network:
            self.detector = FishNetwork(camera.detection.model or SHIPPED / "detector")
        self._species = load_species_model(camera, site)
        self.keypoints = KeypointModel(camera.tank.keypoints_model) if camera.tank.keypoints_model else None
        self.behaviour = BehaviourModel(camera.behaviour.model) if camera.behaviour.model else None

    @property
    def loaded(self) -> list[Model]:
        classifier = self._species.classifier if self._species else None
        return [model for model in (self.detector, classifier, self.keypoints, self.behaviour) if model]

    @property
    def manifests(self) -> list[AnyManifest]:
        """Of all that bear on its results. The large model does, though it is loaded only when it is first asked."""
        manifests = [model.manifest for model in self.loaded]
        if self.detector:
            manifests.append(shipped_large_manifest())
        return manifests

    @property
    def keypoint_names(self) -> tuple[str, ...]:
        if self.keypoints:
            return tuple(self.keypoints.manifest.keypoints)
        return tuple(MIDLINE) if self._camera.traits.measures_stock else ()

    def for_task(self, task: str) -> Model | None:
        return next((model for model in self.loaded if model.manifest.task == task), None)

    def new_voter(self) -> Voter | None:
        return Voter(self._species) if self._species else None
