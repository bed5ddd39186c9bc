"""Prometheus metrics. A device gives its own, and the collector gives every device's under the same names."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pydantic import Field

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import Section
from shoalwatch_sync.wire.heartbeat import Heartbeat


class MetricsSettings(Section):
    port: int | None = Field(None, ge=1, le=65535)
    host: str = "127.0.0.1"


class Sample(NamedTuple):
    name: str
    """A counter if it ends in `_total`, and otherwise a gauge."""
    help: str
    labels: dict[str, str]
    value: float | None


def samples_of(device: str, beat: Heartbeat, silent_s: float | None) -> Iterator[Sample]:
    own = {"device": device}
    info = own | {"software": beat.software, "clock": beat.clock}
    yield Sample("device_info", "Versions and the clock's state", info, 1)
    yield Sample("silent_seconds", "Since the device and the collector last heard each other", own, silent_s)
    yield Sample("backlog_records", "Not yet acknowledged", own, beat.backlog)
    yield Sample("disk_free_bytes", "Free on the device's disk", own, beat.disk_free_mb * 1e6)
    yield Sample("memory_bytes", "The agent's resident memory", own, beat.memory_mb * 1e6)
    yield Sample("temperature_celsius", "The hottest sensor", own, beat.temperature_c)
    yield Sample("clock_error_seconds", "How far the system clock is ahead", own, beat.clock_error_s)
    yield Sample("certificate_days", "Until the device's certificate expires", own, beat.certificate_days)
    yield Sample("thread_restarts_total", "Threads that died or hung", own, beat.restarts)
    yield Sample("open_alerts", "Raised by the device and not cleared", own, len(beat.open_alerts))
    for camera in beat.cameras:
        labels = own | {"camera": camera.id}
        yield Sample("camera_up", "0 while the camera is down", labels, camera.state != "down")
        yield Sample("camera_frames_per_second", "Analysed lately", labels, camera.fps)
        yield Sample("camera_frames_total", "Analysed", labels, camera.frames)
        yield Sample("camera_dropped_frames_total", "Dropped to keep up", labels, camera.dropped)


@contextmanager
def serving_metrics(settings: MetricsSettings, samples: Callable[[], Iterable[Sample]]) -> Iterator[None]:
    """`samples` is called from the server's threads. Nothing listens unless a port is set."""
    if not settings.port:
        yield
        return
    from prometheus_client import CollectorRegistry, Metric, start_http_server
    from prometheus_client.registry import Collector

    class Latest(Collector):
        def collect(self) -> Iterable[Metric]:
            families: dict[str, Metric] = {}
            for name, about, labels, value in samples():
                if value is None:
                    continue
                if name not in families:
                    kind = "counter" if name.endswith("_total") else "gauge"
                    families[name] = Metric(f"shoalwatch_{name.removesuffix('_total')}", about, kind)
                families[name].add_sample(f"shoalwatch_{name}", labels, value)
            return families.values()

    registry = CollectorRegistry()
    registry.register(Latest())
    try:
        server, _ = start_http_server(settings.port, settings.host, registry)
    except OSError as error:
        raise InputError(f"metrics: cannot listen on {settings.host}:{settings.port} ({error.strerror})") from None
    with server:
        try:
            yield
        finally:
            server.shutdown()
