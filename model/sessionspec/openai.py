"""The OpenAI Agents SDK's `Session`, with the branches of `AdvancedSQLiteSession`.

A key is (session, branch). A branch is unsettled once it is deleted: its name may stay taken.
"""

from sessionspec.lists import Answers, Key, Lists
from sessionspec.values import Error, Json

MAIN = "main"
REJECTED = Error("rejected")


def add_items(store: Lists, key: Key, items: list[Json]) -> Answers:
    return [(None, store.extended(key, items) if items else store)]


def get_items(store: Lists, key: Key, limit: int | None) -> Answers:
    """The newest `limit` items, oldest first."""
    items = store[key]
    return [(items if limit is None else items[max(len(items) - limit, 0) :], store)]


def pop_item(store: Lists, key: Key) -> Answers:
    if not (entries := store.entries.get(key)):
        return [(None, store)]
    return [(entries[-1].data, store.holding(key, entries[:-1]))]


def clear_session(store: Lists, session: str) -> Answers:
    for key in [key for key in store.entries if key[0] == session]:
        store = store.without([key]) if key[1] == MAIN else store.holding(key, ())
    return [(None, store)]


def create_branch(store: Lists, source: Key, turn: int, name: str, items: list[Json]) -> Answers:
    """It holds what came before that turn's user message, and then `items`."""
    key = (source[0], name)
    starts = [index for index, item in enumerate(store[source]) if item.get("role") == "user"]
    if not 1 <= turn <= len(starts) or store[key] or name == MAIN:
        return [(REJECTED, store)]
    created = store.holding(key, store.entries[source][: starts[turn - 1]]).extended(key, items)
    used = key in store.unsettled or key in store.entries
    return [(None, created), *[(REJECTED, store)] * used]


def delete_branch(store: Lists, key: Key) -> Answers:
    if key[1] == MAIN:
        return [(REJECTED, store)]
    return on_branch(store, key, [(None, store.without([key]).unsettling(key))])


def list_branches(store: Lists, session: str) -> Answers:
    """Each branch that has items, with their number."""
    sizes = {key[1]: len(held) for key, held in store.entries.items() if key[0] == session and held}
    return [(sizes, store)]


def on_branch(store: Lists, key: Key, answers: Answers) -> Answers:
    """Switching to a branch fails if it does not exist. One without items may not."""
    if key[1] == MAIN or store[key]:
        return answers
    return [*answers * (key in store.entries), (REJECTED, store)]
