"""The OpenAI Agents SDK's `Session`, with the branches of `AdvancedSQLiteSession`.

A session maps each branch to its items. A deleted branch maps to None: its name may stay taken.
A read yields each allowed answer, and a write each answer with the session that it leaves.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from sessionspec.values import Error, Json, Weaker

MAIN = "main"
REJECTED = Error("rejected")
_UNSTORABLE = {"role": "user", "content": "a", "unserialisable": {"$unserialisable": True}}

Session: TypeAlias = Mapping[str, tuple[Json, ...] | None]
Results: TypeAlias = Iterator[tuple[Json, Session]]
EMPTY: Session = {MAIN: ()}


def add_items(session: Session, items: list[Json], branch: str) -> Results:
    longer = (*(session.get(branch) or ()), *items)
    return _on(session, branch, None, {**session, branch: longer})


def get_items(
    session: Session, branch: str, details: Json, limit: int | None = None
) -> Iterator[Json]:
    """The newest `limit` items, oldest first. With none, the session's own setting may apply."""
    items = list(session.get(branch) or ())
    limits = [details.get("default_limit"), None] if limit is None else [limit]
    for kept in dict.fromkeys(limits):
        newest = items if kept is None else items[max(len(items) - kept, 0) :]
        yield from (answer for answer, _ in _on(session, branch, newest, session))
    if limit == 0 and items:
        yield Weaker("limit-zero", items)


def pop_item(session: Session, branch: str) -> Results:
    if not (items := session.get(branch)):
        return _on(session, branch, None, session)
    return _on(session, branch, items[-1], {**session, branch: items[:-1]})


def clear_session(session: Session) -> Results:
    yield None, {branch: None if items is None else () for branch, items in session.items()}


def run_compaction(
    session: Session, failing: str | None = None, meanwhile: Sequence[Json] = ()
) -> Results:
    """A summary takes the place of exactly the items that it counts, or else nothing changes."""
    items = session[MAIN] or ()
    histories: list[tuple[Json, ...]] = [(*items, *meanwhile)]
    summaries = [(_summary(len(items)), *meanwhile), (_summary(len(items) + len(meanwhile)),)]
    if failing is None:
        histories = summaries + histories
    elif failing == "rewrite":  # a store that takes what is not JSON may keep it, or leave it out
        histories += summaries + [(_UNSTORABLE, *history) for history in summaries]
    return ((None, {**session, MAIN: history}) for history in histories)


def _summary(count: int) -> Json:
    return {"type": "compaction", "encrypted_content": f"{count} items"}


def create_branch(
    session: Session, branch: str, turn: int, name: str, items: list[Json]
) -> Results:
    """It holds what came before that turn's user message, and then `items`."""
    source = session.get(branch) or ()
    starts = [index for index, item in enumerate(source) if item.get("role") == "user"]
    is_possible = 1 <= turn <= len(starts) and not session.get(name) and name != MAIN
    if is_possible:
        yield None, {**session, name: (*source[: starts[turn - 1]], *items)}
    if not is_possible or name in session:
        yield REJECTED, session


def unfinished_branch(
    session: Session, branch: str, turn: int, name: str, items: list[Json], refused: bool
) -> Iterator[Session | Weaker]:
    """Making the branch and adding its items are two calls, and only the first may be done."""
    yield session
    for count in range(0 if refused else len(items)):
        for answer, after in create_branch(session, branch, turn, name, items[:count]):
            if answer != REJECTED:
                yield Weaker("batch-is-whole", after) if count else after


def delete_branch(session: Session, branch: str) -> Results:
    if branch == MAIN:
        return iter([(REJECTED, session)])
    return _on(session, branch, None, {**session, branch: None})


def list_branches(session: Session, branch: str) -> Iterator[Json]:
    """Each branch that has items, with their number."""
    sizes = {name: len(items) for name, items in session.items() if items}
    return (answer for answer, _ in _on(session, branch, sizes, session))


def length(session: Session, branch: str) -> int:
    return len(session.get(branch) or ())


def turns(session: Session, branch: str) -> int:
    return sum(item.get("role") == "user" for item in session.get(branch) or ())


def _on(session: Session, branch: str, answer: Json, after: Session) -> Results:
    """Switching to a branch fails if it does not exist. One without items may not."""
    if session.get(branch) is not None:
        yield answer, after
    if branch != MAIN and not session.get(branch):
        yield REJECTED, session
