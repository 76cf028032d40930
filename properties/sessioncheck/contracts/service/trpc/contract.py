"""Binds the operations of a session service to trpc-agent-py."""

from sessioncheck.contracts.service import native as common
from sessioncheck.contracts.service import properties
from sessioncheck.contracts.service.events import is_spelled_as_dumped
from sessioncheck.contracts.service.operations import declare
from sessioncheck.contracts.service.trpc import native
from sessioncheck.contracts.service.values import GENAI_EXTRAS, GENAI_PARTS, Event
from sessioncheck.spec import Binding

_EXTRAS = {
    **GENAI_EXTRAS,
    **dict.fromkeys(("request_id", "parent_invocation_id", "tag", "filter_key"), "some"),
    "response_id": "some",
    "object": "graph.node.start",
    "version": 2,
    "requires_completion": True,
    "visible": False,
}

CONTRACT = declare(
    "trpc",
    properties.TRPC,
    lambda name: getattr(native, name, None) or getattr(common, name, common.left_out),
    Binding(
        is_async=True,
        methods=["create_session", "get_session", "append_event", "create_session_summary"],
        leaves_out={"read_user_state", "last", "since", "in_order"},
        errors={Exception: common.outcome_of},
        wrap=native.opened,
        lacks=native.lacks,
        imports=["trpc_agent_sdk.events", "trpc_agent_sdk.sessions", "trpc_agent_sdk.models"],
    ),
    Event(_EXTRAS, GENAI_PARTS, lambda event: is_spelled_as_dumped(native.event_class(), event)),
    lenient=True,
)
