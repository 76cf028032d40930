"""Putting checkpoints and writes."""

import bisect
import itertools
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from attrs import evolve

from sessionspec.langgraph.values import SPECIAL, Checkpoint, Place, Saver, Write, age
from sessionspec.values import Entry, Error, Json, Weaker

Results: TypeAlias = Iterator[tuple[Any, Saver]]

#: The saver has a constraint that an id is put only once, and says so.
DUPLICATE = Error("duplicate")
_BEFORE_THE_FIRST: Json = {"channel_values": {}, "channel_versions": {}, "metadata": {"step": -2}}


def put(
    saver: Saver,
    place: Place,
    id: str,
    change: Mapping[str, Json],
    parent: str | None = None,
    racing: Container[str] = (),
) -> Results:
    """What a graph does: it reads a checkpoint, makes the `change`, and puts the result.

    That checkpoint is `parent` if it is there, and otherwise the newest before `id`. The reader may
    not have seen those that are `racing`. An id that is there already is sent again as it is.
    """
    if known := saver.find(place, id):
        yield {"id": id, "parent": known.parent}, stored(saver, place, known)
        yield DUPLICATE, saver
        return

    def child_of(base: Checkpoint | None, is_fork: bool = False) -> tuple[Json, Saver]:
        body = Entry(_changed(base, is_fork, **change))
        child = Checkpoint(id, base.id if base else None, body)
        return {"id": id, "parent": child.parent}, stored(saver.using(place, id), place, child)

    older = saver[place][: _position(saver[place], id)]
    if named := next((each for each in older if each.id == parent), None):
        yield child_of(named, is_fork=True)
    else:
        for base in (*reversed(older), None):
            yield child_of(base)
            if base is None or base.id not in racing:
                break
        for answer, after in (child_of(each) for each in older if each.is_late):
            yield Weaker("newest-by-id", answer), after
    if saver.homes.get(id, place) != place:
        yield DUPLICATE, saver


def stored(saver: Saver, place: Place, checkpoint: Checkpoint) -> Saver:
    held = saver[place]
    at = _position(held, checkpoint.id)
    newer = [each for each in held[at:] if each.id != checkpoint.id]
    marked = evolve(checkpoint, is_late=True) if newer else checkpoint
    return saver.holding(place, (*held[:at], marked, *newer))


def put_writes(
    saver: Saver, place: Place, id: str, task: int, path: str, batch: Sequence[tuple[str, Json]]
) -> Results:
    """Of a task's writes at one index, the first ordinary one stays, and the last special one."""
    sent = [
        Write(path, task, SPECIAL.get(channel, position), channel, Entry(value))
        for position, (channel, value) in enumerate(batch)
    ]
    if not sent:
        yield None, saver
        return
    held = saver.writes.get((place, id), ())
    others = [write for write in held if write.task != task]
    old, old_special = _by_position([write for write in held if write.task == task])
    new, new_special = _by_position(sent)

    def having(ordinary: Mapping[int, Write], special: Mapping[int, Write]) -> Saver:
        writes = sorted([*others, *ordinary.values(), *special.values()], key=lambda w: w[:3])
        return evolve(saver.using(place, id), writes={**saver.writes, (place, id): tuple(writes)})

    # A write that takes another's place may keep that one's path.
    on_old_paths = {
        at: write._replace(path=old_special.get(at, write).path)
        for at, write in new_special.items()
    }
    ordinary, special = [new | old], [old_special | new_special, old_special | on_old_paths]
    overwritten = [old | new, new] if new else []
    if new and new_special:  # savers differ on a batch that has both kinds
        ordinary, special = [*ordinary, *overwritten], [*special, new_special | old_special]
    sound = list(itertools.starmap(having, itertools.product(*map(_distinct, (ordinary, special)))))
    yield from ((None, after) for after in sound)
    for each in _distinct([*ordinary, *overwritten])[len(_distinct(ordinary)) :]:
        yield Weaker("first-write-stays", None), having(each, special[0])


def _changed(
    parent: Checkpoint | None,
    is_fork: bool,
    values: Mapping[str, Json],
    emptied: Sequence[str] = (),
    metadata: Mapping[str, Json] | None = None,
    ts: str | None = None,
    source: str | None = None,
    parents: Mapping[str, str] | None = None,
    from_config: Mapping[str, Json] | None = None,
) -> Json:
    """Versions are the saver's own, so here each is only its rank among the checkpoint's."""
    base = parent.body.data if parent else _BEFORE_THE_FIRST
    updated, seen = sorted({*values, *emptied}), base["channel_versions"]
    ranks = {version: rank for rank, version in enumerate(sorted(set(seen.values())), 1)}
    seen = {channel: ranks[version] for channel, version in seen.items()}
    kept = {name: value for name, value in base["channel_values"].items() if name not in emptied}
    usual: Json = {"step": base["metadata"]["step"] + 1}
    if source != "absent":
        usual["source"] = source or ("fork" if is_fork else "loop" if parent else "input")
        usual["parents"] = parents or {}
    # LangGraph's own helper takes NUL out of these texts, so a saver may.
    given = {
        name: value.replace("\0", "") if isinstance(value, str) else value
        for name, value in {**(from_config or {}), **(metadata or {})}.items()
    }
    return {
        "channel_values": {**kept, **values},
        "channel_versions": seen | dict.fromkeys(updated, len(ranks) + 1),
        "versions_seen": {"__input__": {}, "agent": seen},
        "metadata": usual | given,
        **({"ts": ts} if ts else {}),
    }


def _position(held: Sequence[Checkpoint], id: str) -> int:
    return bisect.bisect_left(held, age(id), key=lambda each: age(each.id))


def _by_position(writes: Sequence[Write]) -> tuple[dict[int, Write], dict[int, Write]]:
    """The ordinary writes, and the special ones."""
    return (
        {write.position: write for write in writes if write.position >= 0},
        {write.position: write for write in writes if write.position < 0},
    )


def _distinct(options: Sequence[dict[int, Write]]) -> list[dict[int, Write]]:
    return [each for at, each in enumerate(options) if each not in options[:at]]
