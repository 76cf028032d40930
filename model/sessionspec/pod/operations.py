"""Everything that can be done to a pod, and all that can be seen afterwards."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sessionspec.operations import header, up_to_turn
from sessionspec.pod import context
from sessionspec.pod.run import SUMMARY_ERRORS, Run
from sessionspec.pod.values import NOW, SESSION, Pod, Settings, View, World, segment_name
from sessionspec.pod.writer import Raised, Writer
from sessionspec.replay import EMPTY, Dialect, replay
from sessionspec.values import Entry, Error, Json


class Performed(NamedTuple):
    seen: Json
    world: World
    #: How many writes the pod attempted.
    writes: int
    #: Every world that a failing store could have left instead.
    cut_short: Callable[[], Iterator[World]]


def perform(world: World, name: str, op: Json, dialect: Dialect) -> Performed:
    """`op` on the pod of that name, which is first restored if there is none."""
    writer = Writer(world, name, op.get("mishaps", ()), dialect)
    if name not in world.pods:
        _restart(writer, {})
    writer.note_moment()
    events: list[Json] = []
    ran: list[str] = []
    try:
        result = _apply(writer, op, events, ran)
    except Raised:
        result = "raised"
    writer.note_moment()
    at = writer.pod.view.segment
    seen = {
        "summarised": [event["summarise"] for event in events if "summarise" in event],
        "segment": None if at is None else segment_name(at),
        "log": [] if at is None else [line.data for line in writer.logs[at]],
        "typed_parts": context.typed_parts(writer.live),
        "live": writer.live,
        "events": events,
        "tools_run": sorted(ran),  # they run at the same time
        "result": result,
    }

    def cut_short() -> Iterator[World]:
        yield world
        for left in writer.cut_short():
            yield from [left, left.without(name)] if op["op"] == "restart" else [left]

    return Performed(seen, writer.world(), writer.writes, cut_short)


def _apply(writer: Writer, op: Json, events: list[Json], ran: list[str]) -> Json:
    def meanwhile() -> None:
        for inner in op.get("meanwhile", ()):
            result = _apply(writer, inner, events, ran)
            events.append({"meanwhile": inner["op"], "result": result})

    match op["op"]:
        case "submit" | "resume":
            writer.settle()
            run = Run(writer, op, events, ran)
            has_work = "parts" in op or writer.live["last_run_interrupted"] or run.due()
            return run.perform() if has_work else "refused"
        case "compact":
            return _compact(writer, op, events, meanwhile)
        case "rewind":
            return _rewind(writer, op, meanwhile)
        case "notify":
            writer.set(notifications=(*writer.pod.notifications, op["text"]))
        case "interfere":
            writer.interfere(op)
        case "restart":
            _restart(writer, op)
        case "misuse":
            return "invalid"
    return None


def _compact(writer: Writer, op: Json, events: list[Json], meanwhile: Callable[[], None]) -> Json:
    if not writer.pod.settings.has_summariser:
        return "refused"
    writer.settle()
    history, budget = writer.live["history"], op.get("retain", writer.pod.settings.retain)
    dropped = context.cut(history, writer.live["usage_history"], budget)
    if not dropped:
        return False
    events.append({"summarise": history[:dropped]})
    meanwhile()
    failure = op.get("summariser_fails", False)
    if failure is True:
        raise Raised(SUMMARY_ERRORS[failure])
    if failure != "wrong" and writer.live["history"][:dropped] != history[:dropped]:
        return False
    if failure:
        return SUMMARY_ERRORS[failure]
    writer.descend("compacted_from", context.compacted(writer.live, dropped, op.get("summary", "")))
    return True


def _rewind(writer: Writer, op: Json, meanwhile: Callable[[], None]) -> Json:
    """Lists the inputs, and later goes back before the one that is `back` from the last."""

    def targets() -> list[tuple[Json, int, int | None, int]]:
        view = writer.pod.view
        kinds = [line.data["kind"] for line in view.entries]
        return [
            (view.entries[at].data["segments"], keep, view.segment, len(kinds))
            for at, kind in enumerate(kinds)
            if kind == "user_input"
            for keep in [at - 1 if kinds[at - 1] == "invoke" else at]
        ]

    chosen = targets()[::-1][op.get("back", 0) :][:1]
    if not chosen:
        return "no such input"
    meanwhile()
    writer.settle()
    return None if chosen[0] in targets() and writer.truncate(chosen[0][1]) else "refused"


def _restart(writer: Writer, op: Json) -> None:
    """A new pod on the newest segment, which may first be seeded or forked from the old pod's.

    An empty segment, and ids that do not rise, must make no difference.
    """
    at, start = writer.pod.view.segment, None
    if "seed" in op:
        start = header(SESSION, EMPTY | op["seed"], NOW)
    elif "fork_at" in op and at is not None:
        prefix = up_to_turn([line.data for line in writer.logs[at]], op["fork_at"])
        if not isinstance(prefix, Error):
            origin = {"segment_id": segment_name(at), "at_turn_index": op["fork_at"]}
            start = header(SESSION, replay(prefix, writer.dialect), NOW, forked_from=origin)
    if start:
        writer.logs += ((Entry(start),),)
    at = min(op.get("segment", len(writer.logs)), len(writer.logs) - 1)
    view = View(at).plus(writer.logs[at], writer.dialect) if writer.logs else View()
    writer.pod = Pod(Settings(**op.get("settings", {})), view)
