"""What the service raises, besides what its store does. After each, nothing has changed."""

from segmentlog.errors import StoreError


class SessionNotFound(StoreError):
    """The session was never created, or has been deleted."""


class SessionExists(StoreError):
    """The user already has a session with this id in this app."""


class EventIdTaken(StoreError):
    """The session has an event with this id and another content."""


class StaleSummary(StoreError):
    """The session has been summarised, or deleted and created anew, since it was read."""
