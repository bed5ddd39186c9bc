"""Recording what a person says of a track, as a fact about the footage."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, delete, func, select

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import judgement_id
from shoalwatch_sync.master.clip_summaries import paths_of
from shoalwatch_sync.master.merge import count_again
from shoalwatch_sync.master.places import SAME_START, Place, source_start
from shoalwatch_sync.master.rows import ClipKey, replace_rows, stored_record
from shoalwatch_sync.master.tables import clips, judgements, verdicts
from shoalwatch_sync.records import ALL_FISH, LIVE_TIME_SOURCES, Clip, Sighting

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
    device, clip_id, analysis = clip_key
    clip = _known_clip(connection, device, clip_id, analysis)
    sightings = _known_sightings(clip, tracks)
    if verdict == "corrected" and species in (None, "", ALL_FISH):
        raise InputError("a correction needs the name of a species")

    paths = paths_of(connection, device, clip)
    for seen in sightings:
        said = _verdicts_on(connection, device, clip, seen.track)
        if verdict == "withdrawn":
            _withdraw(connection, said, by, for_anyone)
            continue
        _forget_earlier_word(connection, said, by, analysis)
        judgement = {
            "id": judgement_id(device, clip_id, analysis, seen.track, by),
            "by": by,
            "at": now,
            "species": _species_meant(verdict, seen, species),
            "device": device,
            "camera": clip.camera,
            "source": clip.source,
            "source_start": source_start(clip),
            "place": Place.of(clip, seen, paths.get(seen.track)).model_dump_json(),
            "clip": clip_id,
            "analysis": analysis,
            "track": seen.track,
        }
        replace_rows(connection, judgements, [judgement])
    count_again(connection, device, _same_footage(connection, device, clip))


def apply_all_judgements(connection: Connection) -> None:
    judged = select(*judgements.c["device", "clip", "analysis"]).distinct()
    for device, clip_id, analysis in connection.execute(judged).all():
        clip = stored_record(connection, device, Clip, clip_id, analysis)
        count_again(connection, device, _same_footage(connection, device, clip))


def _known_clip(connection: Connection, device: str, clip_id: str, analysis: str) -> Clip:
    if not connection.execute(select(clips.c.id).filter_by(device=device, id=clip_id, analysis=analysis)).first():
        raise InputError(f"{device} has sent no clip {clip_id!r}")
    return stored_record(connection, device, Clip, clip_id, analysis)


def _known_sightings(clip: Clip, tracks: Collection[int]) -> list[Sighting]:
    sightings = {seen.track: seen for seen in clip.sightings}
    unknown = set(tracks) - sightings.keys()
    if unknown:
        raise InputError(f"clip {clip.id} has no track {min(unknown)}")
    return [sightings[track] for track in set(tracks)]


def _species_meant(verdict: Verdict, seen: Sighting, correction: str | None) -> str | None:
    """None means that it is no fish."""
    if verdict == "confirmed":
        return seen.species
    return correction if verdict == "corrected" else None


def _verdicts_on(connection: Connection, device: str, clip: Clip, track: int) -> list[Any]:
    query = select(verdicts.c.judgement, verdicts.c.by)
    return list(connection.execute(query.filter_by(device=device, clip=clip.id, analysis=clip.analysis, track=track)))


def _own_judgements(said: list[Any], by: str) -> list[str]:
    return [row.judgement for row in said if row.by.casefold() == by.casefold()]


def _withdraw(connection: Connection, said: list[Any], by: str, for_anyone: bool) -> None:
    withdrawn = _own_judgements(said, by)
    if said and not withdrawn:
        if not for_anyone:
            raise InputError(f"that verdict is {said[0].by}'s, and only they or an admin can withdraw it")
        withdrawn = [row.judgement for row in said]
    connection.execute(delete(judgements).where(judgements.c.id.in_(withdrawn)))


def _forget_earlier_word(connection: Connection, said: list[Any], by: str, analysis: str) -> None:
    """What was said of a whole fish is kept while it still holds for other pieces of its path."""
    on_one_track_only = (
        select(verdicts.c.judgement)
        .where(verdicts.c.analysis == analysis, verdicts.c.judgement.in_(_own_judgements(said, by)))
        .group_by(verdicts.c.judgement)
        .having(func.count() == 1)
    )
    connection.execute(delete(judgements).where(judgements.c.id.in_(on_one_track_only)))


def _same_footage(connection: Connection, device: str, clip: Clip) -> list[ClipKey]:
    """The clips of every analysis that a judgement in this one may concern."""
    of_device = select(*clips.c["id", "analysis", "offset_s", "duration_s"]).filter_by(device=device)
    rows = list(connection.execute(of_device.filter_by(source=clip.source)))
    if clip.time_source in LIVE_TIME_SOURCES:  # A live run can last for months, so only its nearby clips are taken.
        rows = [row for row in rows if abs(row.offset_s - clip.offset_s) <= row.duration_s + clip.duration_s]
    began = source_start(clip)
    if began:
        end = began + timedelta(seconds=clip.offset_s + clip.duration_s)
        of_other_copies = of_device.filter_by(camera=clip.camera, contested=True)
        rows += connection.execute(of_other_copies.where(clips.c.start.between(began - SAME_START, end)))
    return sorted({ClipKey(row.id, row.analysis) for row in rows})
