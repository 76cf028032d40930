"""Judges calls that overlap: some order of them must explain every answer."""

from collections.abc import Callable, Container, Hashable, Iterator

from sessioncheck.core import linearizability, properties
from sessioncheck.core.linearizability import overlaps
from sessioncheck.core.properties import SHOWS_IN_ORDER, Property
from sessioncheck.core.records import History
from sessioncheck.core.steps import BUSY, REFUSED, Op, has_timed_out, is_exception
from sessioncheck.derive.model import Model
from sessioncheck.judges.possibilities import Objection, Possibilities, Possibility, Undecided

#: The orders of a dozen calls take a few thousand. This many take about a second.
_MAX_NODES = 10_000


def objection_to(history: History, start: Possibilities) -> Objection | None:
    """The call that no order of the history explains, if there is one."""
    model, met = start.model, list[Property]()
    judged = _judged(history, model)
    strict = _unexplained(judged, start, (), met)
    if strict is None:
        return None
    objection: Objection | None = strict
    for weaker in [*([one] for one in met), list(met)] if met else ():
        if not (objection := _unexplained(judged, start, weaker, [])):
            return strict._replace(breaks=weaker[0])
    for broken, overlook in _leniencies(model):
        judged = overlook(judged)
        if not (remaining := _unexplained(judged, start, model.properties, [])):
            return objection and objection._replace(breaks=broken)
        objection = remaining
    for unseen, rest in _late_commits(judged, model):
        if not any(_unexplained(each, start, model.properties, []) for each in (unseen, rest)):
            return objection and objection._replace(breaks=SHOWS_IN_ORDER)
    return objection


def after(history: History, start: Possibilities) -> Possibilities:
    """Every state that an accepted history may end in."""

    def ends_of(calls: History) -> list[Possibility]:
        return linearizability.end_states(calls, start.possible, start.after_call)

    judged = _judged(history, start.model)
    ends = ends_of(judged)
    for _, overlook in _leniencies(start.model):
        judged = overlook(judged)
        ends = ends or ends_of(judged)
    for _, rest in _late_commits(judged, start.model):
        ends = ends or ends_of(rest)
    return Possibilities(start.model, ends or start.possible)


def _unexplained(
    history: History, start: Possibilities, excused: Container[Property], met: list[Property]
) -> Objection | None:
    """Weaker answers count only if `excused`. The others that it comes by go into `met`."""

    def is_sound(possibility: Possibility) -> bool:
        if possibility.breaks is None or possibility.breaks in excused:
            return True
        if possibility.breaks not in met:
            met.append(possibility.breaks)
        return False

    for call in history:
        if is_exception(call.outcome) and not (call.is_struck or has_timed_out(call.outcome)):
            return start.object_to(start.possible[:1], call.op, call.outcome)
    is_separable = all(start.model.key(call.op) is not None for call in history)

    def key(op: Op) -> Hashable:
        return start.model.key(op) if is_separable else None

    verdict = linearizability.check(
        history,
        list(filter(is_sound, start.possible)),
        lambda now, call: filter(is_sound, start.after_call(now, call)),
        key,
        max_nodes=_MAX_NODES,
    )
    if verdict.status == "undecided":
        raise Undecided("a history had too many orders to decide")
    if verdict.stuck is None:
        return None
    call, possibility = verdict.stuck
    return start.object_to([possibility], call.op, call.outcome)


def _judged(history: History, model: Model) -> History:
    """The calls about which the contract has something to say."""
    if model.declared.coarse:
        return []
    writes = [call for call in history if not model.is_read(call.op)]
    free = [call for call in writes if model.overlaps(call.op) == "free"]
    judged = []
    for call in history:
        is_read, is_free = model.is_read(call.op), model.overlaps(call.op) == "free"
        if is_read and overlaps(call, writes if is_free else free):
            continue
        if model.asks_for_rivals(call.op):
            rivals = [other.op for other in writes if overlaps(call, [other])]
            call = call._replace(op=call.op | {"alongside": rivals})
        if "if_alone" in call.outcome and not overlaps(call, history):
            call = call._replace(outcome=call.outcome["if_alone"])
        # A call that another overlaps may be turned away, if that changes nothing.
        if call.outcome.get("error") != BUSY or not overlaps(call, history):
            judged.append(call)
        elif not is_read:
            judged.append(call._replace(outcome=REFUSED, is_struck=overlaps(call, free)))
    return _failures_excused(judged, free)


def _leniencies(model: Model) -> list[tuple[Property, Callable[[History], History]]]:
    """Weaker properties of concurrent calls, each with a way to overlook that it is broken."""
    every: list[tuple[Property, Callable[[History], History]]] = [
        (properties.OVERLAP_IS_NO_ERROR, lambda history: _failures_excused(history, history)),
        (properties.BATCH_IS_CONTIGUOUS, lambda history: _batches_split(history, model)),
    ]
    return [(weaker, overlook) for weaker, overlook in every if weaker in model.properties]


def _failures_excused(history: History, rivals: History) -> History:
    """A call that raised beside one of the rivals is judged as one that met a fault."""
    return [
        call._replace(is_struck=True)
        if is_exception(call.outcome) and overlaps(call, rivals)
        else call
        for call in history
    ]


def _batches_split(history: History, model: Model) -> History:
    split = []
    for index, call in enumerate(history):
        batch = model.operation(call.op).divisible_batch
        if batch and "ok" in call.outcome and not call.is_struck:
            parts = [call.op | {batch: [value]} for value in call.op[batch]]
            split += [call._replace(op=part, chain=index) for part in parts]
        else:
            split.append(call)
    return split


def _late_commits(history: History, model: Model) -> Iterator[tuple[History, History]]:
    """A write may take its place, such as a row's number, before others can see it.

    For each write, and each read that it may have stayed hidden from, this gives two histories.
    One ends with that read and lacks the write. The other lacks the reads that were blind.
    """
    if SHOWS_IN_ORDER not in model.properties:
        return
    reads = [call for call in history if model.is_read(call.op)]
    writes = [call for call in history if not model.is_read(call.op)]
    for write in (write for write in writes if overlaps(write, writes)):
        beside = [read for read in reads if overlaps(read, [write])]
        for last in beside:
            blind = [read for read in beside if read.end <= last.end]
            # A batch may have been split into parts, which share their times.
            others = [c for c in history if (c.start, c.end) != (write.start, write.end)]
            yield (
                [c for c in others if c.start <= last.end and (c in blind or c not in beside)],
                [call for call in history if call not in blind],
            )
