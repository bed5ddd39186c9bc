from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from shoalwatch import options
from shoalwatch.arrivals import print_arrivals
from shoalwatch.console import stop_signal

if TYPE_CHECKING:
    from shoalwatch_sync.records import Record


def collector(
    db: options.ServedDatabase,
    broker: Annotated[str | None, Option(metavar="URL", help="The broker, unless the configuration names it.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="The broker's address and credentials.")] = None,
    share_as: Annotated[str | None, Option(metavar="NAME", help="Share the load with other collectors.")] = None,
) -> None:
    """Merge what devices send into the master database."""
    from shoalwatch_sync.collector.config import CollectorConfig
    from shoalwatch_sync.collector.loop import collect
    from shoalwatch_sync.support.config import read_config, validated

    given = {"broker": {"url": broker} if broker else {}}
    settings = read_config(config, CollectorConfig, given) if config else validated(CollectorConfig, given, "--broker")
    if share_as:
        settings = validated(CollectorConfig, dict(settings) | {"share_as": share_as}, "--share-as")
    collect(settings, db, stop_signal(), _print_alerts)


def _print_alerts(device: str, records: "Sequence[Record]") -> None:
    print_arrivals(device, [record for record in records if record.kind == "alert"])
