"""Takes the steps on a `segmentlog` pod over the target's store."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

import segmentlog
from segmentlog.ids import id_after
from segmentlog.pod import Pod, Refused
from sessioncheck.contracts.pod.codec import Codec
from sessioncheck.contracts.pod.model import Details
from sessioncheck.contracts.pod.scripted import Script, ScriptedApp, ScriptedHook
from sessioncheck.contracts.pod.store import FaultyStore
from sessioncheck.contracts.pod.wrong import (
    BAD_ARGUMENTS,
    WRONG_SUMMARIES,
    is_scripted,
    normalised,
    with_errors_normalised,
)
from sessioncheck.contracts.segments import choices
from sessioncheck.contracts.segments.ids import Ids
from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck
from sessioncheck.spec import Binding, Op
from sessioncheck.spec.binding import LATE_REQUESTS
from sessionspec.pod.values import HOOKS, NOW, SESSION, SYSTEM_PROMPT, entry, segment_name
from sessionspec.replay import DIALECTS


class _SegmentIds(Ids):
    """A segment whose id the pod had to make up is named by its place, as the others are."""

    def __init__(self, nonce: int) -> None:
        super().__init__(nonce)
        self.segments: Callable[[], list[UUID]] = list

    def symbol(self, value: object) -> str:
        name = super().symbol(value)
        if isinstance(value, UUID) and name == str(value) and value in (listed := self.segments()):
            return segment_name(listed.index(value))
        return name


class _Driver:
    """Each handle has a pod of its own, so a second handle is a second writer."""

    def __init__(self, store: Any, kind: Any, ids: _SegmentIds, dialect: str) -> None:
        self._store, self._kind, self._ids = store, kind, ids
        ids.segments = self._segments
        self._faulty = FaultyStore(store, self._interfere)
        self._session = ids.uuid(SESSION)
        self._codec = Codec(ids, dialect)
        self._app = ScriptedApp(self._codec, lambda: self._faulty.inputs_logged)

    def call(self, op: Op) -> Json:
        if op["op"] == "read_logs":
            return with_errors_normalised([self._read(segment) for segment in self._segments()])
        app = self._app
        app.events, app.tools_run = [], []
        self._faulty.expect(op.get("mishaps", ()))
        if app.pod is None:
            self._open({})
        try:
            result = self._apply(op)
        except Exception as error:
            if not is_scripted(error):
                raise
            if self._faulty.real_failure:
                raise self._faulty.real_failure from None
            result = "raised"
        pod, segment = app.pod, self._segment()
        seen = {
            "summarised": [event["summarise"] for event in app.events if "summarise" in event],
            "segment": segment and self._ids.symbol(segment),
            "log": self._read(segment) if segment else [],
            "typed_parts": segmentlog.to_json([shown.parts for shown in pod.get_history()]),
            "live": self._codec.state_data(pod.state),
            "events": app.events,
            "tools_run": sorted(app.tools_run),
            "result": result,
        }
        return with_errors_normalised(seen)

    def _apply(self, op: Op) -> Json:
        def meanwhile() -> None:
            for inner in op.get("meanwhile", ()):
                result = self._apply(inner)
                self._app.events.append({"meanwhile": inner["op"], "result": result})

        pod = self._app.pod
        with self._app.playing(Script(op, meanwhile)), contextlib.suppress(Refused):
            match op["op"]:
                case "submit":
                    typed = self._codec.entry(entry("user_input", segments=op["parts"]))
                    return pod.submit(*typed.segments).status
                case "resume":
                    return pod.resume().status
                case "compact":
                    return self._compact(op)
                case "rewind":
                    targets, back = pod.rewind_targets(), op.get("back", 0)
                    if back >= len(targets):
                        return "no such input"
                    meanwhile()
                    pod.rewind(targets[-1 - back])
                case "notify":
                    pod.notify(op["text"])
                case "interfere":
                    self._interfere(op)
                case "restart":
                    self._restart(op)
                case "misuse":
                    return self._misuse(op["argument"])
            return None
        return "refused"

    def _compact(self, op: Op) -> Json:
        try:
            return self._app.pod.compact(op.get("retain"))
        except (TypeError, segmentlog.InvalidEntry) as error:
            if op.get("summariser_fails") not in WRONG_SUMMARIES:
                raise
            return normalised(f"{type(error).__name__}: {error}")

    def _misuse(self, argument: str) -> str:
        """`argument` is that of a method of this name, or else one for making a pod."""
        for value in BAD_ARGUMENTS:
            with contextlib.suppress(ValueError):
                if argument in ("submit", "notify", "compact"):
                    getattr(self._app.pod, argument)(value)
                else:
                    self._kind(self._faulty, self._app.model, **{argument: value})
                return f"accepted {value!a}"
        return "invalid"

    def _restart(self, op: Op) -> None:
        source, self._app.pod = self._segment(), None
        if "seed" in op:
            state = self._codec.state(op["seed"])
            segmentlog.fork(
                self._store, state, new_session=self._session, new_segment=self._new_id(), ts=NOW
            )
        elif "fork_at" in op and source:
            with contextlib.suppress(segmentlog.UnknownTurn):
                where = (self._store, self._session, source, op["fork_at"])
                segmentlog.fork_at(*where, new_segment=self._new_id(), ts=NOW)
        if op.get("blank"):
            self._store.create_segment(self._session, self._new_id(), [])
        self._open(op)

    def _open(self, op: Op) -> None:
        app, options = self._app, dict(op.get("settings", {}))
        if "segment" in op and (listed := self._segments()):
            options["segment"] = listed[min(op["segment"], len(listed) - 1)]
        app.pod = self._kind(
            self._faulty,
            app.model,
            session=self._session,
            system_prompt=SYSTEM_PROMPT,
            tools=app.tools(),
            hooks=[ScriptedHook(app, number) for number in HOOKS],
            on_alert=app.alert,
            summariser=app.summarise if options.pop("has_summariser", True) else None,
            new_id=self._stuck_id if op.get("stuck_ids") else self._new_id,
            clock=lambda: NOW,
            **options,
        )

    def _interfere(self, script: Json) -> None:
        if segment := self._segment():
            if drop := script.get("drop"):
                count = self._store.read_entry_count(self._session, segment)
                self._store.truncate(self._session, segment, max(count - drop, 1))
            for data in script.get("append", ()):
                self._store.append(self._session, segment, self._codec.entry(data))

    def _read(self, segment: UUID) -> Json:
        with contextlib.suppress(segmentlog.NotFound):
            return self._codec.entries_data(self._store.read_all(self._session, segment))
        return None

    def _segment(self) -> UUID | None:
        """The pod's segment. An empty one, which a failed write may leave, counts as none."""
        pod = self._app.pod
        return pod.segment if pod.state.entries_count else None

    def _segments(self) -> list[UUID]:
        """The session's segments, oldest first and without the empty ones."""
        listed: list[UUID] = self._store.list_segments(self._session)[::-1]
        return [each for each in listed if self._store.read_entry_count(self._session, each)]

    def _new_id(self) -> UUID:
        """The id follows from what is stored, so that every handle and process counts alike."""
        listed = self._segments()
        planned = self._ids.uuid(segment_name(len(listed)))
        return id_after(listed[-1]) if listed and planned <= listed[-1] else planned

    def _stuck_id(self) -> UUID:
        """The pod's own id again, unless there is a newer segment that it cannot know of."""
        own = self._segment()
        return own if own and self._segments()[-1:] == [own] else self._new_id()


def perform(
    store: Any, op: Op, adapter: object, kept: Any, target: Any, symbols: Any, details: Details
) -> Json:
    if adapter not in kept:
        kept[adapter] = _Driver(store, target.parts.get("pod", Pod), symbols, details["dialect"])
    return kept[adapter].call(op)


def _details(store: Any, target: Any) -> Details:
    dialect = getattr(store, "dialect", "current")
    if dialect not in DIALECTS:
        raise CannotCheck(f"{target.name} has the unknown dialect {dialect!r}")
    return {"dialect": dialect, choices.CLAIM: getattr(store, choices.CLAIM, False) is True}


def _lacks(store: Any, details: Details) -> Mapping[str, str]:
    """The pod needs a store whose failed writes stay failed, and only ours promise that."""
    if choices.are_made(details):
        return {}
    return {LATE_REQUESTS: f"the store does not set {choices.CLAIM}"}


BINDING = Binding(details=_details, lacks=_lacks, symbols=_SegmentIds, scripted=False)
