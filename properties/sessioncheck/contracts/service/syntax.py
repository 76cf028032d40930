"""The operations as calls on a framework's services, for a script that needs no checker."""

from collections.abc import Sequence

from sessioncheck.adapters import service_ops
from sessioncheck.adapters.service_ops import DEFAULT_LIMIT, DEFAULTS, EPOCH, key_of
from sessioncheck.compare import Json
from sessioncheck.contracts.service.ops import SHAPES
from sessioncheck.script import Syntax, literal
from sessioncheck.steps import Op

_NATIVE_NAMES = {"call": "function_call", "result": "function_response"}
_UNSAID = ("scribble", "show", "poison")


class FrameworkSyntax(Syntax):
    """One for each script, since it notes what the script has set up."""

    imports: Sequence[str] = ()
    #: What `shown` makes of the event `e`.
    shown_event = "(e.id, e.author, e.content and dump(e.content), e.actions.state_delta)"

    def __init__(self) -> None:
        self.preamble = [
            "from unittest.mock import ANY",
            "",
            *self.imports,
            "",
            "",
            "def dump(content):",
            "    return content.model_dump(mode='json', exclude_none=True)",
            "",
            "",
            "def shown(events):",
            f"    return [{self.shown_event} for e in events]",
            "",
            "",
        ]
        self._declared: set[str] = set()
        self._held: dict[object, str] = {}
        self._events: dict[str, str] = {}

    def service(self, store: str) -> str:
        return store

    def preparation(self, op: Op, store: str) -> list[str]:
        lines = self._once("app = directory.name")
        if "via" in op and (key_of(op), op["via"]) not in self._held:
            lines.append(f"{self._holder(op, op['via'])} = {self.get(op, store)}")
        if "event" in op and (source := self._event(op["event"])) not in self._events:
            self._events[source] = f"event{len(self._events) + 1}"
            lines.append(f"{self._events[source]} = {source}")
        return lines

    def expression(self, op: Op, store: str) -> str | None:
        if any(op.get(name) for name in _UNSAID) or "extra" in op.get("event", {}):
            return None
        service, user = self.service(store), self.user(op)
        ids = f"{user}, session_id={op.get('session')!a}"
        match op["op"]:
            case "create":
                state = f", state={literal(op['state'])}" if "state" in op else ""
                return self._kept(op, f"await {service}.create_session({ids}{state})")
            case "delete":
                return f"await {service}.delete_session({ids})"
            case "hold":
                return self._kept(op, self.get(op, store))
            case "append":
                event = f"{self._events[self._event(op['event'])]}.model_copy(deep=True)"
                return f"await {service}.append_event({self.session(op, store)}, {event})"
            case "read_events" if "last" not in op and "since" not in op:
                return f"shown(({self.get(op, store)}).events)"
            case "read_state":
                return f"({self.get(op, store)}).state"
            case "list_sessions":
                listed = (
                    f"(s.user_id, s.id) for s in (await {service}.list_sessions({user})).sessions"
                )
                return f"[{listed}]" if op.get("in_order") else f"sorted({listed})"
        return None

    def literal(self, op: Op, result: Json) -> str:
        if not SHAPES[op["op"]].is_read:
            return "ANY"
        if op["op"] in ("read_events", "read_history"):
            return f"[{', '.join(map(_shown, result))}]"
        if op["op"] == "list_sessions":
            return ascii([(found["user"], found["session"]) for found in result])
        if op["op"] == "search_memory":
            return ascii([(found["author"], found["text"]) for found in result])
        return literal(result)

    def may_raise(self, op: Op) -> bool:
        return bool(op.get("retry"))

    def app(self, op: Op) -> str:
        name = key_of(op).app
        return "app" if name == DEFAULTS["app"] else f"app + {name!a}"

    def user(self, op: Op) -> str:
        return f"app_name={self.app(op)}, user_id={key_of(op).user or None!a}"

    def get(self, op: Op, store: str) -> str:
        ids = f"{self.user(op)}, session_id={op['session']!a}"
        return f"await {self.service(store)}.get_session({ids})"

    def session(self, op: Op, store: str) -> str:
        return self._holder(op, op["via"]) if "via" in op else self.get(op, store)

    def _once(self, line: str) -> list[str]:
        is_new = line not in self._declared
        self._declared.add(line)
        return [line] * is_new

    def _kept(self, op: Op, session: str) -> str:
        return f"({self._holder(op, op['as'])} := {session})" if "as" in op else session

    def _holder(self, op: Op, name: str) -> str:
        return self._held.setdefault((key_of(op), name), f"held{len(self._held) + 1}")

    def _event(self, event: Json) -> str:
        fields = {"id": event["id"], "author": event["author"], "invocation_id": "invocation"}
        if parts := event.get("parts"):
            fields["content"] = _content(parts, service_ops.role_of(event))
        if "state" in event:
            fields["actions"] = {"state_delta": event["state"]}
        if "at" in event:
            fields["timestamp"] = EPOCH + event["at"]
        if event.get("partial"):
            fields["partial"] = True
        return f"Event({', '.join(f'{name}={literal(v)}' for name, v in fields.items())})"


class AdkSyntax(FrameworkSyntax):
    imports = ("from google.adk.events import Event",)


class TrpcSyntax(FrameworkSyntax):
    imports = (
        "from trpc_agent_sdk.events import Event",
        "from trpc_agent_sdk.models import LlmResponse",
        "from trpc_agent_sdk.sessions import SessionSummarizer, SummarizerSessionManager",
        "",
        "",
        "class Scripted(str):",
        "    name = 'scripted'",
        "",
        "    async def generate_async(self, *request, **options):",
        "        yield LlmResponse(content={'parts': [{'text': str(self)}]})",
    )
    shown_event = f"e.get_text() if e.is_summary_event() else {FrameworkSyntax.shown_event}"

    def __init__(self, is_pair: bool) -> None:
        super().__init__()
        self._is_pair = is_pair

    def service(self, store: str) -> str:
        return f"{store}[0]" if self._is_pair else store

    def preparation(self, op: Op, store: str) -> list[str]:
        lines, service = super().preparation(op, store), self.service(store)
        if op["op"] == "summarise":
            options = f"keep_recent_count={op['keep']}, start_by_user_turn=False"
            lines += [
                f"{service}.session_config.store_historical_events = True",
                f"model, always = Scripted({literal(op['text'])}), [lambda session: True]",
                "summariser = SessionSummarizer(",
                f"    model, check_summarizer_functions=always, {options}",
                ")",
                f"{service}.set_summarizer_manager(SummarizerSessionManager(model))",
                f"{service}.summarizer_manager.set_summarizer(summariser, force=True)",
            ]
        return lines

    def expression(self, op: Op, store: str) -> str | None:
        service = self.service(store)
        match op["op"]:
            case "save":
                return f"await {service}.update_session({self.session(op, store)})"
            case "set_state":
                arguments = f"{self.session(op, store)}, {literal(op['state'])}"
                return f"await {service}.update_session_state({arguments})"
            case "summarise":
                return f"await {service}.create_session_summary({self.session(op, store)})"
            case "ask_summary":
                return f"await {service}.get_session_summary({self.get(op, store)})"
            case "read_history":
                return f"shown(({self.get(op, store)}).historical_events)"
            case "store_memory":
                return f"await {store}[1].store_session({self.get(op, store)})"
            case "search_memory":
                key = f"{self.app(op)} + {'/' + key_of(op).user!a}"
                arguments = f"{key}, {op['query']!a}, {op.get('limit', DEFAULT_LIMIT)}"
                found = f"(await {store}[1].search_memory({arguments})).memories"
                return f"sorted((m.author, m.content.parts[0].text) for m in {found})"
        return super().expression(op, store)


def _content(parts: Json, role: str) -> Json:
    native = [
        part.get("native") or {_NATIVE_NAMES.get(kind, kind): body for kind, body in part.items()}
        for part in parts
    ]
    return {"role": role, "parts": native}


def _shown(item: Json) -> str:
    if "summary" in item:
        return literal(service_ops.SUMMARY_PREAMBLE + item["summary"])
    content = _content(item["parts"], item["role"]) if item["parts"] else None
    return f"({', '.join(map(literal, (item['id'], item['author'], content, item['state'])))})"
