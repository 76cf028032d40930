"""Sessions with events, scoped state, summaries and memory, on any `segmentlog.Store`."""

from segmentlog.service.errors import EventIdTaken, SessionExists, SessionNotFound, StaleSummary
from segmentlog.service.service import SessionService
from segmentlog.service.values import Call, Event, Memory, Result, Session, SessionKey, Summary

__all__ = [
    "Call",
    "Event",
    "EventIdTaken",
    "Memory",
    "Result",
    "Session",
    "SessionExists",
    "SessionKey",
    "SessionNotFound",
    "SessionService",
    "StaleSummary",
    "Summary",
]
