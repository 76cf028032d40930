"""The contract's operations as calls on a `SessionStore`."""

from sessioncheck.adapters.claude import DATED, native_key
from sessioncheck.contracts.lists.syntax import ListSyntax
from sessioncheck.script import literal
from sessioncheck.steps import Op

_WATCH_THE_CLOCK = f'''

async def clock_faults(store):
    async def append(session):
        await store.append({{"project_key": "clock", "session_id": session}}, [{literal(DATED)}])

    async def times(session):
        """In the listing, then in the summaries, as far as the store has them."""
        found = []
        for name in ("list_sessions", "list_session_summaries"):
            with contextlib.suppress(AttributeError, NotImplementedError):
                rows = await getattr(store, name)("clock")
                found += [row["mtime"] for row in rows if row["session_id"] == session]
        return found

    await append("idle")
    await append("busy")
    idle, first = await times("idle"), await times("busy")
    assert all(1e12 < time < 1e14 for time in first), ("not epoch milliseconds", first)
    await asyncio.sleep(1.1)
    await append("busy")
    await store.load({{"project_key": "clock", "session_id": "idle"}})
    latest = await times("busy")
    assert first == sorted(first) and latest == sorted(latest), ("the summary is older", latest)
    assert all(then < now for then, now in zip(first, latest)), ("unchanged", first, latest)
    assert await times("idle") == idle, "changed without an append"
    return {{}}'''


class ClaudeSyntax(ListSyntax):
    field = "entries"
    numbered = "{'type': 'user', 'uuid': f'n{n}', 'n': n}"

    def helpers(self, body: str) -> list[str]:
        return super().helpers(body) + [_WATCH_THE_CLOCK] * ("clock_faults(" in body)

    def expression(self, op: Op, store: str) -> str:
        name = op["op"]
        if name == "watch_the_clock":
            return f"await clock_faults({store})"
        if name == "append_to_many":
            key = f"'project_key': {op['project']!a}, 'session_id': "
            many = "f'many-{n}'"
            key += (
                f"{op['session']!a}, 'subpath': 'subagents/' + {many}" if "session" in op else many
            )
            append = f"await {store}.append({{{key}}}, [{{'type': 'user', 'n': n}}])"
            return f"[{append} for n in range({op['count']})][-1]"
        if name in ("list_sessions", "list_session_summaries"):
            row = "s['session_id']" if name == "list_sessions" else "[s['session_id'], s['data']]"
            return f"sorted([{row} for s in await {store}.{name}({op['project']!a})])"
        key = literal(native_key(op))
        if name == "append":
            return self.writing(op, f"{store}.append({key}, {{}})")
        if name == "append_together":
            calls = f"{store}.append({key}, batch) for batch in {literal(op['batches'])}"
            return f"(await asyncio.gather(*[{calls}]))[-1]"
        call = f"await {store}.{name}({key})"
        return f"sorted({call})" if name == "list_subkeys" else call
