"""The operations that all three services share, over the model in `sessionspec.service`."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from attrs import evolve

from sessioncheck.contracts.service import answers, examples, naming, views
from sessioncheck.contracts.service.answers import event_of
from sessioncheck.contracts.service.steps import key_of
from sessioncheck.contracts.service.values import KEY, MAX_SECONDS, TOPICS, USER, Event, State
from sessioncheck.spec import (
    JSONB,
    Binding,
    Contract,
    Count,
    Error,
    Hazard,
    Int,
    OneOf,
    Op,
    Optional,
    OrAll,
    Payload,
    Property,
    same_but_for_zeros,
)
from sessionspec.service import frameworks, memory, sessions, summaries
from sessionspec.service.values import ID_TAKEN, INVALID, MISSING, STALE, Allowed, Copy, World

_FLAG = OneOf(True, False)
_NAME = Payload(OneOf("x", "x", "y"), valid=lambda name: isinstance(name, str))
_VIA, _AS, _SHOW = Hazard("held", _NAME), Hazard("held", _NAME), Hazard("show", _FLAG)
_MOMENT = Payload(
    OneOf(100, 99), valid=lambda at: type(at) in (int, float) and 0 <= at <= MAX_SECONDS
)
_OF_A_USER = ["app", "user"]
_EVERY_MEMORY = 200


def _is_summary(text: Any) -> bool:
    if not re.fullmatch(r"(?s)\S(.*\S)?", text) or re.search("[\ud800-\udfff]", text):
        raise ValueError("a summary needs text, with no blanks around it")
    return True


def _events(world: World, op: Op) -> int:
    session = world.sessions.get(key_of(op))
    return len(session.events) if session else 0


def _each_appended(world: World, op: Op) -> Iterator[World]:
    yield world
    for event in views.batch_of(op) if key_of(op) in world.sessions else ():
        [(_, world)] = sessions.append(world, key_of(op), event_of(event))
        yield world


def repeats_an_event(world: World, op: Op) -> bool:
    session = world.sessions.get(key_of(op))
    sent = [op["event"]] if "event" in op else op.get("events", [])
    return session is not None and any(
        sessions.event_with_same_id(session, event_of(e)) for e in sent
    )


def observe_refusal(world: World, answer: Any, op: Op) -> Any:
    """A framework may refuse an outdated session object, or a repeated event, with any error."""
    if answer != Error(views.FAILED):
        return answer
    copy = world.copies.get((key_of(op), op.get("via", "")))
    if copy and copy.stale:
        return STALE
    return ID_TAKEN if repeats_an_event(world, op) else answer


def _observe_write(world: World, answer: Any, op: Op) -> Any:
    return answers.without_earlier_temp(observe_refusal(world, answer, op), op)


def declare(
    name: str,
    properties: list[Property],
    native: Callable[[str], Any],
    binding: Binding,
    event: Event,
    *,
    lenient: bool,
    name_failure: Callable[..., str | None] = naming.name_failure,
    **options: Any,
) -> Contract:
    """`native` gives each operation's native call. The `options` are those of `Contract`.

    A framework's model is `lenient`: it allows all that frameworks leave free. They promise nothing
    about concurrent calls either, so only those are raced in which loss or doubling would show.
    """
    named = {listed.name: listed for listed in properties}

    def weaker(broken: str, explains: Callable[..., bool]) -> Any:
        """For `tolerates`: a framework's answer that the function explains breaks only that."""
        return {named[broken]: explains} if lenient and broken in named else {}

    contract = Contract(
        name,
        key=KEY,
        initial=World(),
        resends=True,
        shared=True,
        properties=properties,
        name_failure=name_failure,
        binding=binding,
        promises=["processes"] if lenient else ["processes", "faults", "kill", "power-cut"],
        strict=not lenient,
        tolerates={**weaker("signed-zero", same_but_for_zeros), **JSONB} if lenient else {},
        **options,
    )
    retries_may_double = named["retry-stored-once"].level != "must"
    usual_overlaps = "never" if lenient else "atomic"

    def write(**declared: Any) -> Callable[[Callable[[World, Op, Copy | None], Allowed]], Any]:
        """The function also gets the session object that the caller passes in, if it holds one."""

        def decorate(change: Callable[[World, Op, Copy | None], Allowed]) -> Any:
            def model(world: World, op: Op) -> Iterator[tuple[Any, World]]:
                key, via = key_of(op), op.get("via")
                if via and (key, via) not in world.copies and key in world.sessions:
                    world = world.holding(key, via)
                seen = world.copies.get((key, via)) if via else None
                for answer, after in change(world, op, seen):
                    if not isinstance(answer, Error) and key in after.sessions:
                        # A framework brings the object that it is given up to date with its write.
                        if holder := op.get("as") or (lenient and seen and not seen.stale and via):
                            after = after.holding(key, holder)
                        if op.get("show") and answer is None:
                            answer = answers.shown(after, op)
                            # A service that passes over a repeated id applies none of that event.
                            if lenient and after.sessions.get(key) == world.sessions.get(key):
                                yield answers.shown(after, op | {"event": {}}), after
                    yield answer, after

            model.__name__ = change.__name__
            options = {
                "overlaps": usual_overlaps,
                "cancellable": False,
                "observe": _observe_write if lenient else None,
            }
            return contract.write(native(change.__name__), **options | declared)(model)

        return decorate

    def read(**declared: Any) -> Callable[[Callable[..., Any]], Any]:
        """The function gives the one answer. If it names a session, that exists."""

        def decorate(look: Callable[..., Any]) -> Any:
            def model(world: World, op: Op) -> Iterator[Any]:
                is_missing = "session" in op and key_of(op) not in world.sessions
                yield MISSING if is_missing else look(world, op)

            model.__name__ = look.__name__
            options = {"overlaps": usual_overlaps} | declared
            return contract.read(native(look.__name__), **options)(model)

        return decorate

    @write(state=Optional(Payload(State())), as_=_AS, show=_SHOW, overlaps="atomic")
    def create(world: World, op: Op, seen: Copy | None) -> Allowed:
        model = frameworks.create if lenient else sessions.create
        return model(world, key_of(op), op.get("state", {}))

    @write(
        event=event,
        via=_VIA,
        retry=Hazard("retry", _FLAG),
        poison=Hazard("poison", _FLAG),
        show=_SHOW,
        overlaps="atomic",
    )
    def append(world: World, op: Op, seen: Copy | None) -> Allowed:
        key, sent = key_of(op), event_of(op["event"])
        allowed = (
            frameworks.append(world, key, sent, seen, retries_may_double=retries_may_double)
            if lenient
            else sessions.append(world, key, sent)
        )
        if op["event"].get("partial"):
            allowed = [(answer if answer == MISSING else None, world) for answer, _ in allowed]
        if op.get("poison"):
            # A framework that keeps objects, or turns them into text, has nothing to fail on.
            return [(INVALID, world), *(allowed if lenient else [])]
        return allowed

    @write()
    def delete(world: World, op: Op, seen: Copy | None) -> Allowed:
        return sessions.delete(world, key_of(op))

    @write(text=Payload("gist {n}", valid=_is_summary), keep=Count(near=_events), via=_VIA)
    def summarise(world: World, op: Op, seen: Copy | None) -> Allowed:
        model = frameworks.summarise if lenient else summaries.summarise
        return model(world, key_of(op), op["text"], op["keep"], seen)

    @write()
    def store_memory(world: World, op: Op, seen: Copy | None) -> Allowed:
        model = frameworks.store_memory if lenient else memory.store
        return model(world, key_of(op))

    @write(state=Payload(State(scopes=())), via=_VIA)
    def set_state(world: World, op: Op, seen: Copy | None) -> Allowed:
        return frameworks.set_state(world, key_of(op), op["state"], seen)

    @write(via=_VIA)
    def save(world: World, op: Op, seen: Copy | None) -> Allowed:
        return frameworks.set_state(world, key_of(op), {}, seen)

    @write(as_=_NAME, overlaps="never")
    def hold(world: World, op: Op, seen: Copy | None) -> Allowed:
        return [(None if key_of(op) in world.sessions else MISSING, world)]

    @write(count=Int(1, 5000), at=Optional(_MOMENT), partial=_each_appended, generated=False)
    def append_many(world: World, op: Op, seen: Copy | None) -> Allowed:
        *_, after = _each_appended(world, op)
        return [(None if key_of(op) in world.sessions else MISSING, after)]

    empty_text = weaker("empty-text-kept", answers.drops_empty_text)

    @read(last=Optional(Count(near=_events)), since=Hazard("clock", _MOMENT), tolerates=empty_text)
    def read_events(world: World, op: Op) -> Any:
        session = world.sessions[key_of(op)]
        events = tuple(sessions.recent(session, op.get("last"), op.get("since")))
        return list(map(answers.item_view, evolve(session, events=events).window))

    @read()
    def read_state(world: World, op: Op) -> Any:
        return sessions.state_of(world, key_of(op))

    @read(
        key=["app"],
        user=OrAll(USER),
        in_order=Hazard("order", _FLAG),
        observe=answers.by_either_clock,
    )
    def list_sessions(world: World, op: Op) -> Any:
        return answers.listing(world, op)

    @read(after="summarise", tolerates=empty_text)
    def read_history(world: World, op: Op) -> Any:
        return list(map(answers.item_view, world.sessions[key_of(op)].history))

    @read(after="summarise")
    def read_summary(world: World, op: Op) -> Any:
        summary = world.sessions[key_of(op)].summary
        return summary and answers.summary_view(key_of(op), summary)

    @read(
        after="summarise",
        audit="thorough",
        tolerates=weaker("summary-is-served", answers.serves_no_newer),
    )
    def ask_summary(world: World, op: Op) -> Any:
        summary = world.sessions[key_of(op)].summary
        return summary and summary.text

    @read(key=_OF_A_USER, audit="thorough")
    def read_user_state(world: World, op: Op) -> Any:
        return sessions.user_state(world, key_of(op).app, key_of(op).user)

    @read(
        key=_OF_A_USER,
        query=Payload(OneOf(*TOPICS), valid=lambda query: isinstance(query, str)),
        limit=Optional(Payload(OneOf(1, 2, 50), valid=lambda n: type(n) is int and 1 <= n <= 5000)),
        after="store_memory",
        audit_with=None if "limit" in binding.leaves_out else lambda: {"limit": _EVERY_MEMORY},
        observe=answers.unranked if lenient else None,
        tolerates=weaker("memory-recall", answers.recalls_less),
    )
    def search_memory(world: World, op: Op) -> Any:
        return answers.found(world, op)

    @read(key=_OF_A_USER, generated=False, audit="never")
    def try_generated_ids(world: World, op: Op) -> Any:
        return {"distinct": True, "readable": True}

    examples.declare(contract, event, lenient=lenient)
    return contract
