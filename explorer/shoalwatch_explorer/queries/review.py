"""Tracks that wait for a verdict."""

import base64
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.clip_pages import listing
from shoalwatch_explorer.queries.clips import ClipKey, record_of
from shoalwatch_explorer.queries.cube import Cube
from shoalwatch_explorer.queries.evidence import crops
from shoalwatch_explorer.queries.likeness import groups_by_likeness
from shoalwatch_explorer.queries.verdicts import opinions_of
from shoalwatch_sync.master.evidence import latest_request
from shoalwatch_sync.master.overview import STATE, order_list
from shoalwatch_sync.master.summaries import of_clip
from shoalwatch_sync.master.tables import clips, orders
from shoalwatch_sync.records import Sighting

Card = dict[str, Any]
"""One track, as the page shows it."""

_MOST_CLIPS = 40
_MOST_TRACKS = 240
_CLIPS_ASKED_FOR_AT_ONCE = 12
_CLIPS_SEARCHED = 240


def grid(connection: Connection, filters: Filters, judged: bool) -> dict[str, Any]:
    """The least certain tracks of the newest clips whose crops are here, by best guess and then by likeness.

    They are those that have been `judged`, or else those that wait for a verdict.
    """
    query = (
        order_list()
        .add_columns(clips.c.start)
        .outerjoin(clips, of_clip(orders))
        .where(orders.c.kind == "crops", STATE != "unavailable", *filters.on_clips())
        .order_by(clips.c.start.desc())
    )
    asked = connection.execute(query).all()
    fetched = [ClipKey(order.device, order.clip, order.analysis) for order in asked if order.state == "fetched"]
    cards = _cards_of_first_clips(connection, fetched, filters, judged)
    cards.sort(key=lambda card: card["certainty"])
    by_guess: defaultdict[str, list[Card]] = defaultdict(list)
    for card in cards[:_MOST_TRACKS]:
        by_guess[card["guess"]].append(card)
    return {
        "waiting": len(cards),
        "clips_coming": len(asked) - len(fetched),
        "species": [{"guess": guess, "groups": _grouped(members)} for guess, members in by_guess.items()],
    }


def clips_to_ask_for(connection: Connection, cube: Cube, filters: Filters) -> list[ClipKey]:
    """The newest few that have tracks, and whose crops nobody has asked for."""
    keys = []
    for clip in listing(connection, cube, filters, skip=0, count=_CLIPS_SEARCHED)["clips"]:
        key = ClipKey(clip["device"], clip["clip"], clip["analysis"])
        if clip["tracks"] and not latest_request(connection, *key, "crops"):
            keys.append(key)
    return keys[:_CLIPS_ASKED_FOR_AT_ONCE]


def _cards_of_first_clips(
    connection: Connection, keys: Iterable[ClipKey], filters: Filters, judged: bool
) -> list[Card]:
    cards = []
    clips_with_cards = 0
    for key in keys:
        of_this_clip = _cards_of_clip(connection, key, filters, judged)
        if of_this_clip:
            cards += of_this_clip
            clips_with_cards += 1
        if clips_with_cards == _MOST_CLIPS:
            break
    return cards


def _cards_of_clip(connection: Connection, key: ClipKey, filters: Filters, judged: bool) -> list[Card]:
    jpegs = crops(connection, key)
    opinions_by_track: defaultdict[int, list[Any]] = defaultdict(list)
    for opinion in opinions_of(connection, key):
        opinions_by_track[opinion.track].append(opinion)
    cards = []
    for seen in record_of(connection, key).sightings:
        opinions = opinions_by_track[seen.track]
        applied = next((opinion for opinion in opinions if opinion.applied), None)
        is_wanted = bool(opinions) if judged else not applied  # A fish on which people disagree is on both lists.
        if is_wanted and jpegs.get(seen.track) and filters.lets_species_through(seen.species):
            cards.append(
                {
                    **key._asdict(),
                    "track": seen.track,
                    "guess": seen.species,
                    "sure": seen.sure,
                    "jpeg": jpegs[seen.track],
                    "certainty": _lower_certainty(seen),
                    "verdict": _described(applied) if applied else None,
                    "opinions": [_described(opinion) for opinion in opinions],
                    "disputed": any(opinion.disputed for opinion in opinions),
                }
            )
    return cards


def _lower_certainty(seen: Sighting) -> float:
    """Of the two that it has: that it is a fish, and that it is of its species."""
    if seen.species_certainty is None:
        return seen.certainty
    return min(seen.certainty, seen.species_certainty)


def _described(opinion: Any) -> dict[str, Any]:
    return {"verdict": opinion.verdict, "species": opinion.species, "by": opinion.by}


def _grouped(cards: list[Card]) -> list[list[Card]]:
    """The order of the cards holds within and between the groups. Their JPEGs become text, for JSON."""
    numbers = groups_by_likeness([card["jpeg"] for card in cards])
    groups: defaultdict[int, list[Card]] = defaultdict(list)
    for number, card in zip(numbers, cards, strict=True):
        groups[number].append({**card, "jpeg": base64.b64encode(card["jpeg"]).decode()})
    return list(groups.values())
