"""The stage that names tracks."""

from collections.abc import Collection

from shoalwatch_agent.species.voting import Verdict, Voter
from shoalwatch_agent.summaries.stage import Moment, Stage
from shoalwatch_agent.summaries.windows import ClosedWindow


class NamingStage(Stage):
    """Views are gathered from every track, but only those of tracks that count are classified."""

    def __init__(self, voter: Voter | None) -> None:
        """Without a voter, every fish is unidentified."""
        self._voter = voter

    def verdict_of(self, number: int) -> Verdict:
        return self._voter.verdict(number) if self._voter else Verdict()

    def see(self, moment: Moment) -> None:
        if self._voter:
            self._voter.offer(moment.tracks, moment.frame.picture)

    def add_to_window(self, window: ClosedWindow) -> ClosedWindow:
        if self._voter:
            for presence in window.presences:
                self._voter.vote(presence.track)
        return window

    def keep_only(self, numbers: Collection[int]) -> None:
        if self._voter:
            self._voter.keep_only(numbers)
