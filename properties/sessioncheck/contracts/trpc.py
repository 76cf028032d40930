"""The `trpc` contract: trpc-agent-py's session services, and its memory services."""

from collections.abc import Mapping
from typing import ClassVar

from sessioncheck.compare import Json
from sessioncheck.contracts.service import pools, properties
from sessioncheck.contracts.service.framework import Framework
from sessioncheck.contracts.service.syntax import TrpcSyntax
from sessioncheck.script import Syntax


class Trpc(Framework):
    name = "trpc"
    properties = properties.TRPC
    foreign = frozenset({"read_user_state", "last", "since", "in_order"})
    extras: ClassVar[Mapping[str, Json]] = {
        **pools.GENAI_EXTRAS,
        **dict.fromkeys(("request_id", "parent_invocation_id", "tag", "filter_key"), "some"),
        "response_id": "some",
        "object": "graph.node.start",
        "version": 2,
        "requires_completion": True,
        "visible": False,
    }

    def syntax(self) -> Syntax:
        return TrpcSyntax(self.traits.details.get("pair", False))


CONTRACT = Trpc
