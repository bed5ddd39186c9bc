"""Saying which files in the user's folders will not be analysed, since footage must never be skipped in silence."""

from dataclasses import replace

from shoalwatch.console import report
from shoalwatch_agent.files.footage import Footage

_TABLE_SUFFIXES = (".txt", ".csv", ".json")
"""Labels and earlier results have these endings, and footage never does."""


def report_passed_over(footage: Footage) -> None:
    """A folder that holds no footage at all gets an error of its own, so its files are not counted here too."""
    without_footage = set(footage.videos) & set(footage.folders)
    perhaps_footage = [
        file
        for file in footage.others
        if file.suffix.lower() not in _TABLE_SUFFIXES and without_footage.isdisjoint(file.parents)
    ]
    for note in replace(footage, others=perhaps_footage).notes():
        report(note, "Note")
    for path, reason in footage.unreadable.items():
        report(f"{path}: {reason}")
