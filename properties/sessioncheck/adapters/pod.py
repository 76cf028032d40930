"""The `pod` contract's operations, on a `segmentlog` pod over the target's store."""

import contextlib
from collections.abc import Mapping
from typing import Any
from uuid import UUID

import segmentlog
from segmentlog.pod import Pod, Refused
from sessioncheck.adapters.ids import Ids
from sessioncheck.adapters.pod_script import Cast, Script, ScriptedHook, is_scripted
from sessioncheck.adapters.pod_store import Awaited, UnluckyStore
from sessioncheck.adapters.segments import Codec, open_store
from sessioncheck.compare import Json, is_exotic
from sessioncheck.contract import Adapter, Place
from sessioncheck.steps import REFUSED, Op, Outcome
from sessioncheck.target import Target
from sessionspec.pod.values import HOOKS, NOW, SESSION, SYSTEM_PROMPT, entry, segment_name


class PodAdapter(Adapter):
    """Each handle has a pod of its own, so a second handle is a second writer."""

    def __init__(self, target: Target, place: Place) -> None:
        self._cleanup = contextlib.ExitStack()
        self._store: Any = Awaited(open_store(target, place, self._cleanup), place.beat)
        self._unlucky = UnluckyStore(self._store, self._interfere)
        self._kind = target.parts.get("pod", Pod)
        self._ids = Ids(place.nonce)
        self._session = self._ids.uuid(SESSION)
        self._codec = Codec(self._ids, getattr(self._store, "dialect", "current"))
        self._cast = Cast(self._codec, lambda: self._unlucky.inputs_logged)

    def close(self) -> None:
        self._cleanup.close()

    def details(self) -> Mapping[str, Json]:
        return {"dialect": self._codec.dialect}

    def error(self, error: Exception, op: Op) -> Outcome | None:
        return REFUSED if isinstance(error, ValueError) and is_exotic(op) else None

    def call(self, op: Op) -> Json:
        if op["op"] == "read_logs":
            return [self._read(segment) for segment in self._segments()]
        cast = self._cast
        cast.events, cast.tools_run = [], []
        self._unlucky.expect(op.get("mishaps", ()))
        if cast.pod is None:
            self._open({})
        try:
            result = self._apply(op)
        except Exception as error:
            if not is_scripted(error):
                raise
            if self._unlucky.real_failure:
                raise self._unlucky.real_failure from None
            result = "raised"
        pod = cast.pod
        return {
            "summarised": [event["summarise"] for event in cast.events if "summarise" in event],
            "segment": pod.segment and self._ids.symbol(pod.segment),
            "log": self._read(pod.segment) if pod.segment else [],
            "typed_parts": segmentlog.to_json([shown.parts for shown in pod.get_history()]),
            "live": self._codec.state_data(pod.state),
            "events": cast.events,
            "tools_run": sorted(cast.tools_run),
            "result": result,
        }

    def _apply(self, op: Op) -> Json:
        def meanwhile() -> None:
            for inner in op.get("meanwhile", ()):
                result = self._apply(inner)
                self._cast.events.append({"meanwhile": inner["op"], "result": result})

        pod = self._cast.pod
        with self._cast.playing(Script(op, meanwhile)), contextlib.suppress(Refused):
            match op["op"]:
                case "submit":
                    typed = self._codec.entry(entry("user_input", segments=op["parts"]))
                    return pod.submit(*typed.segments).status
                case "resume":
                    return pod.resume().status
                case "compact":
                    return pod.compact(op.get("retain"))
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
            return None
        return "refused"

    def _restart(self, op: Op) -> None:
        source, self._cast.pod = self._cast.pod.segment, None
        if "seed" in op:
            state = self._codec.state(op["seed"])
            segmentlog.fork(
                self._store, state, new_session=self._session, new_segment=self._new_id(), ts=NOW
            )
        elif "fork_at" in op and source:
            with contextlib.suppress(segmentlog.UnknownTurn):
                where = (self._store, self._session, source, op["fork_at"])
                segmentlog.fork_at(*where, new_segment=self._new_id(), ts=NOW)
        self._open(op.get("settings", {}))

    def _open(self, settings: Json) -> None:
        cast, options = self._cast, dict(settings)
        cast.pod = self._kind(
            self._unlucky,
            cast.model,
            session=self._session,
            system_prompt=SYSTEM_PROMPT,
            tools={"echo": cast.echo, "broken": cast.broken},
            hooks=[ScriptedHook(cast, number) for number in HOOKS],
            on_alert=cast.alert,
            summariser=cast.summarise if options.pop("has_summariser", True) else None,
            new_id=self._new_id,
            clock=lambda: NOW,
            **options,
        )

    def _interfere(self, script: Json) -> None:
        if segment := self._cast.pod.segment:
            if drop := script.get("drop"):
                count = self._store.read_entry_count(self._session, segment)
                self._store.truncate(self._session, segment, max(count - drop, 1))
            for data in script.get("append", ()):
                self._store.append(self._session, segment, self._codec.entry(data))

    def _read(self, segment: UUID) -> Json:
        with contextlib.suppress(segmentlog.NotFound):
            return self._codec.entries_data(self._store.read_all(self._session, segment))
        return None

    def _segments(self) -> list[UUID]:
        """Oldest first, and without an empty last one, which a failed write may leave."""
        listed: list[UUID] = self._store.list_segments(self._session)[::-1]
        if listed and not self._store.read_entry_count(self._session, listed[-1]):
            listed.pop()
        return listed

    def _new_id(self) -> UUID:
        """Follows from what is stored, so that every handle and process counts alike."""
        return self._ids.uuid(segment_name(len(self._segments())))
