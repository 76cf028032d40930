"""Runs `run_compaction` with a scripted client in place of OpenAI's, so no request is sent."""

import asyncio
from types import SimpleNamespace
from typing import Any

#: How long the request is held back for an add, which a lock may rightly keep waiting.
_SECONDS_FOR_AN_ADD = 0.03


def takes_a_client(session: Any) -> bool:
    """The SDK's own class has a property, which would make a real client if it were read."""
    is_the_sdks = any(
        kind.__name__ == "OpenAIResponsesCompactionSession" for kind in type(session).__mro__
    )
    return is_the_sdks or hasattr(getattr(session, "__dict__", {}).get("client"), "responses")


async def run_compaction(
    session: Any, failing: str | None = None, meanwhile: list[Any] | None = None
) -> None:
    """The summary says how many items it stands for, so that none can go missing unseen."""
    adding: list[Any] = []

    async def compact(input: list[Any], **options: Any) -> Any:
        output: list[Any] = [{"type": "compaction", "encrypted_content": f"{len(input)} items"}]
        if meanwhile and not adding:
            adding.append(asyncio.ensure_future(session.add_items(meanwhile)))
            await asyncio.wait(adding, timeout=_SECONDS_FOR_AN_ADD)
        if failing == "request":
            raise ConnectionError("the scripted request fails")
        if failing == "rewrite":
            output.insert(0, {"role": "user", "content": "a", "unserialisable": object()})
        return SimpleNamespace(output=output, usage=None)

    _use_client(session, SimpleNamespace(responses=SimpleNamespace(compact=compact)))
    try:
        await session.run_compaction({"force": True, "compaction_mode": "input"})
    except Exception:
        if not (failing or meanwhile):  # it may also give up when it sees the add
            raise
    if meanwhile:
        await (adding[0] if adding else session.add_items(meanwhile))


def _use_client(session: Any, client: Any) -> None:
    # The checker passes a proxy, and a script the session itself.
    real = session if hasattr(type(session), "run_compaction") else session.wrapped
    if isinstance(getattr(type(real), "client", None), property):
        real.__class__ = type(type(real).__name__, (type(real),), {"client": None})
    real.client = client
