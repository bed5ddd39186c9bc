"""Refusals for which the API has a status of their own."""

from shoalwatch_sync.errors import InputError


class NotFoundError(InputError):
    """The request names something that the master does not have."""


class RestoredError(Exception):
    """A cursor belongs to a history that the master no longer has."""
