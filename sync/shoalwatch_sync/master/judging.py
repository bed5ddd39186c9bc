"""Recording what a person says of a track, as a fact about the footage."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection, delete, func, select

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.master.clip_summaries import SAME_START, paths_of, source_start
from shoalwatch_sync.master.merge import count_again
from shoalwatch_sync.master.places import Place
from shoalwatch_sync.master.rows import replace_rows, stored_record
from shoalwatch_sync.master.tables import clips, judgements, verdicts
from shoalwatch_sync.records import ALL_FISH, LIVE_TIME_SOURCES, Clip

Verdict = Literal["confirmed", "corrected", "rejected", "withdrawn"]


def judge(
    connection: Connection,
    clip_key: tuple[str, str, str],
    tracks: Collection[int],
    verdict: Verdict,
    species: str | None,
    by: str,
    now: datetime,
    for_anyone: bool = False,
) -> None:
    """`clip_key` is device, clip and analysis. To confirm a track is to agree with the machine's best guess.

    A person replaces or withdraws only their own word. Where they have said nothing, `for_anyone` lets them withdraw
    that of the others.
    """
    device, name, analysis = clip_key
    if not connection.execute(select(clips.c.id).filter_by(device=device, id=name, analysis=analysis)).first():
        raise InputError(f"{device} has sent no clip {name!r}")
    clip = stored_record(connection, device, Clip, name, analysis)
    sightings = {seen.track: seen for seen in clip.sightings}
    unknown = set(tracks) - sightings.keys()
    if unknown:
        raise InputError(f"clip {name} has no track {min(unknown)}")
    if verdict == "corrected" and species in (None, "", ALL_FISH):
        raise InputError("a correction needs the name of a species")

    paths = paths_of(connection, device, clip)
    for track in set(tracks):
        _take_back(connection, clip_key, track, by, verdict == "withdrawn", for_anyone)
        if verdict != "withdrawn":
            seen = sightings[track]
            said = {
                "id": digest_of([*clip_key, track, by.casefold()]),
                "by": by,
                "at": now,
                "species": {"confirmed": seen.species, "corrected": species}.get(verdict),
                "place": Place.of(clip, seen, paths.get(track)).model_dump_json(),
            }
            footage = {
                "device": device,
                "camera": clip.camera,
                "source": clip.source,
                "source_start": source_start(clip),
            }
            replace_rows(
                connection, judgements, [said | footage | {"clip": name, "analysis": analysis, "track": track}]
            )
    count_again(connection, device, _same_footage(connection, device, clip))


def _take_back(
    connection: Connection, clip_key: tuple[str, str, str], track: int, by: str, withdraws: bool, for_anyone: bool
) -> None:
    device, clip, analysis = clip_key
    about = select(verdicts.c.judgement, verdicts.c.by).filter_by(device=device, clip=clip, analysis=analysis)
    said = connection.execute(about.filter_by(track=track)).all()
    own = [row.judgement for row in said if row.by.casefold() == by.casefold()]
    if withdraws and said and not own:
        if not for_anyone:
            raise InputError(f"that verdict is {said[0].by}'s, and only they or an admin can withdraw it")
        own = [row.judgement for row in said]
    if not withdraws:  # What was said of a whole fish still holds for the other pieces of its path.
        elsewhere = select(verdicts.c.judgement).filter_by(analysis=analysis).where(verdicts.c.judgement.in_(own))
        own = list(connection.execute(elsewhere.group_by(verdicts.c.judgement).having(func.count() == 1)).scalars())
    connection.execute(delete(judgements).where(judgements.c.id.in_(own)))


def _same_footage(connection: Connection, device: str, clip: Clip) -> list[tuple[str, str]]:
    """The clips of every analysis that a judgement here may concern. A live run can last for months."""
    columns = clips.c["id", "analysis", "offset_s", "duration_s"]
    rows = list(connection.execute(select(*columns).filter_by(device=device, source=clip.source)))
    if clip.time_source in LIVE_TIME_SOURCES:
        rows = [row for row in rows if abs(row.offset_s - clip.offset_s) <= row.duration_s + clip.duration_s]
    began = source_start(clip)
    if began:
        others = select(*columns).filter_by(device=device, camera=clip.camera, contested=True)
        end = began + timedelta(seconds=clip.offset_s + clip.duration_s)
        rows += connection.execute(others.where(clips.c.start.between(began - SAME_START, end))).all()
    return sorted({(row.id, row.analysis) for row in rows})


def apply_all_judgements(connection: Connection) -> None:
    judged = select(*judgements.c["device", "clip", "analysis"]).distinct()
    for device, name, analysis in connection.execute(judged).all():
        clip = stored_record(connection, device, Clip, name, analysis)
        count_again(connection, device, _same_footage(connection, device, clip))
