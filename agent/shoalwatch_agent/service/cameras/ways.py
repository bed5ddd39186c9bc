"""Naming the way in which a camera's files are analysed. They are analysed again when the user changes it."""

from collections.abc import Iterable
from typing import Any

from shoalwatch_agent.service.cameras.context import CameraWork
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import Analysis


def way_of(work: CameraWork) -> str:
    """Only what the user has chosen is in it, so a new release, with its own models and defaults, changes nothing."""
    pipeline = work.pipeline
    settings = work.settings
    own_models = {task: model.sha256 for task, model in pipeline.analysis.models.items() if task in settings.own_models}
    site = pipeline.site.model_dump(mode="json", include={"species", "date_order"}, exclude_none=True)
    chosen = settings.result_changing(exclude_defaults=True)
    return digest_of([chosen, own_models, site, pipeline.deployment.id, str(work.start)])


def ways_of_0_1_0(work: CameraWork, stored: Iterable[Analysis]) -> set[str]:
    """That release named a way by its whole analysis. These are the ones in which the user chose the same as now."""
    now = work.pipeline.analysis
    own_tasks = work.settings.own_models
    return {
        digest_of([then.id, work.pipeline.deployment.id, str(work.start)])
        for then in stored
        if _agree(then.settings, now.settings)
        and all(then.models.get(task) == now.models.get(task) for task in own_tasks)
    }


def _agree(then: Any, now: Any) -> bool:
    """Whether they are the same in every setting that both have."""
    if isinstance(then, dict) and isinstance(now, dict):
        return all(_agree(then[name], now[name]) for name in then.keys() & now.keys())
    return bool(then == now)
