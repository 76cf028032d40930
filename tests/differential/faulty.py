"""Stores with one fault each. The service on top of them, and the snapshots, are untouched."""

import copy
import os
import threading

import attrs
from msgspec.structs import replace

from segmentlog import MemoryStore, NotFound
from sessioncheck.targets.target import Target


def target(kind, name="faulty"):
    stores = {}
    return Target(name, lambda directory: stores.setdefault(directory, kind()))


class Rewriting(MemoryStore):
    """Stores what `rewrite` makes of each record: none, one or several."""

    def append(self, session, segment, entry, *, expected_count=None):
        for payload in self.rewrite(copy.deepcopy(entry.payload)):
            super().append(session, segment, replace(entry, payload=payload))


def _event(record):
    return record.get("event", {"id": None, "parts": [], "state": {}})


class LosesAnEvent(Rewriting):
    def rewrite(self, record):
        return [record] * (_event(record)["id"] != "e2")


class DoublesAnEvent(Rewriting):
    def rewrite(self, record):
        return [record] * (1 + (_event(record)["id"] == "e2"))


class TrimsText(Rewriting):
    def rewrite(self, record):
        for part in _event(record)["parts"]:
            part |= {"text": part["text"].strip()} if "text" in part else {}
        return [record]


class RenamesTheAuthor(Rewriting):
    def rewrite(self, record):
        if _event(record).get("author") == "assistant":
            record["event"]["author"] = "agent"
        return [record]


class DropsNullArguments(Rewriting):
    def rewrite(self, record):
        for part in _event(record)["parts"]:
            part.get("call", {}).get("arguments", {}).get("options", {}).pop("class", None)
        return [record]


class KeepsTheFirstValue(Rewriting):
    def rewrite(self, record):
        if record["type"] == "commit":
            record["state"].pop("user:visits", None)
        return [record]


class StoresWholeFloatsAsIntegers(Rewriting):
    def rewrite(self, record):
        state = _event(record)["state"]
        state |= {name: int(v) for name, v in state.items() if type(v) is float and v % 1 == 0}
        return [record]


class LosesMemories(Rewriting):
    def rewrite(self, record):
        return [record] * (record["type"] != "memory")


class LosesSummaries(Rewriting):
    def rewrite(self, record):
        return [record] * (record["type"] != "summary")


class WritesTheOlderSummaryOverTheNewer(Rewriting):
    first = None

    def rewrite(self, record):
        if record["type"] == "summary":
            self.first = self.first or record["text"]
            record["text"] = self.first
        return [record]


class SortsByTimestamp(MemoryStore):
    def read_all(self, session, segment):
        entries = super().read_all(session, segment)
        if all("event" in entry.payload for entry in entries[1:]):
            entries[1:] = sorted(entries[1:], key=lambda e: e.payload["event"]["timestamp"])
        return entries


class LeaksMemories(MemoryStore):
    """A log that does not exist reads as the memories that were stored last."""

    memories = None

    def append(self, session, segment, entry, *, expected_count=None):
        super().append(session, segment, entry)
        if entry.payload["type"] == "memory":
            self.memories = session, segment

    def read_all(self, session, segment):
        try:
            return super().read_all(session, segment)
        except NotFound:
            if self.memories is None:
                raise
            return super().read_all(*self.memories)


class SummarisesTheLatestSession(MemoryStore):
    def append(self, session, segment, entry, *, expected_count=None):
        if entry.payload["type"] == "start":
            self.latest = session, segment
        where = self.latest if entry.payload["type"] == "summary" else (session, segment)
        super().append(*where, entry)


@attrs.frozen
class OnSummaries:
    """A kind of store that calls `action` before it stores a summary."""

    action: object

    def __call__(self):
        def rewrite(record):
            if record["type"] == "summary":
                self.action()
            return [record]

        store = Rewriting()
        store.rewrite = rewrite
        return store


HANGS = OnSummaries(lambda: threading.Event().wait())
EXITS = OnSummaries(lambda: os._exit(3))
RAISES = OnSummaries(lambda: 1 / 0)
