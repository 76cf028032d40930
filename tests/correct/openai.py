"""Correct stores for the OpenAI Agents SDK's `Session`."""

import asyncio
import json
import uuid

from tests.correct.storage import CachedParts, Files, Memory, Parts, Sqlite, copied


class Session:
    session_settings = None

    def __init__(self, directory, session_id):
        super().__init__(directory)
        self.session_id = session_id

    async def get_items(self, limit=None):
        items = await self.run(self.items)
        return items if limit is None else self.newest(items, limit)

    async def add_items(self, items):
        if items:
            await self.run(self.add, [self.accept(item) for item in items])

    async def pop_item(self):
        return await self.run(self.pop)

    async def clear_session(self):
        await self.run(self.clear)

    def name(self):
        return json.dumps(self.session_id)

    def accept(self, item):
        return copied(item)

    def newest(self, items, limit):
        return items[-limit:] if limit > 0 else []

    def items(self):
        return self.read(self.name())

    def keep(self, items):
        self.replace(self.name(), items)

    def add(self, items):
        self.extend(self.name(), items)

    def pop(self):
        if not (items := self.items()):
            return None
        self.keep(items[:-1])
        return items[-1]

    def clear(self):
        self.keep([])


class MemorySession(Session, Memory): ...


class FileSession(Session, Files): ...


class PartsSession(Session, Parts): ...


class CachedSession(Session, CachedParts): ...


class SqliteSession(Session, Sqlite):
    """Handles really overlap here: only the database stands between them."""

    def __init__(self, directory, session_id):
        super().__init__(directory, session_id)
        self.lock = asyncio.Lock()

    def queue(self):
        return self.lock


class BranchingSession(FileSession):
    """One document holds every branch. Each handle has its own current one, until a clear."""

    pointer = ("main", 0)

    async def get_items(self, limit=None, branch_id=None):
        items = await self.run(self.items, branch_id)
        return items if limit is None else self.newest(items, limit)

    async def create_branch_from_turn(self, turn_number, branch_name=None):
        name = uuid.uuid4().hex if branch_name is None else branch_name
        await self.run(self.create, turn_number, name)
        return name

    async def switch_to_branch(self, branch_id):
        await self.run(self.switch, branch_id)

    async def delete_branch(self, branch_id, force=False):
        await self.run(self.drop, branch_id, force)

    async def list_branches(self):
        tree = await self.run(self.tree)
        return [
            {
                "branch_id": name,
                "message_count": len(items),
                "user_turns": len(self.turns(items)),
                "is_current": name == self.current(tree),
            }
            for name, items in tree["branches"].items()
        ]

    def tree(self):
        [tree] = self.read(self.name()) or [{"branches": {}, "used": ["main"], "clears": 0}]
        return tree

    def save(self, tree):
        self.replace(self.name(), [tree])

    def current(self, tree):
        name, clears = self.pointer
        return name if clears == tree["clears"] else "main"

    def turns(self, items):
        return [index for index, item in enumerate(items) if item.get("role") == "user"]

    def before(self, items, turn):
        if not 1 <= turn <= len(turns := self.turns(items)):
            raise ValueError(f"Turn {turn} does not contain a user message")
        return items[: turns[turn - 1]]

    def items(self, branch=None):
        tree = self.tree()
        return tree["branches"].get(branch or self.current(tree), [])

    def keep(self, items):
        tree = self.tree()
        tree["branches"][self.current(tree)] = items
        self.save(tree)

    def add(self, items):
        self.keep(self.items() + items)

    def clear(self):
        tree = self.tree()
        self.save(tree | {"branches": {}, "clears": tree["clears"] + 1})

    def create(self, turn, name):
        tree = self.tree()
        if not name.strip() or name in tree["used"]:
            raise ValueError(f"Branch ID {name!r} is blank or has already been used")
        tree["branches"][name] = self.before(self.items(), turn)
        tree["used"].append(name)
        self.save(tree)
        self.pointer = name, tree["clears"]

    def tree_with(self, name):
        if name not in (tree := self.tree())["branches"]:
            raise ValueError(f"Branch {name!r} does not exist")
        return tree

    def switch(self, name):
        self.pointer = name, self.tree_with(name)["clears"]

    def drop(self, name, force):
        tree = self.tree_with(name)
        is_current = name == self.current(tree)
        if name == "main" or (is_current and not force):
            raise ValueError(f"Cannot delete the main or the current branch, {name!r}")
        del tree["branches"][name]
        self.save(tree)
        if is_current:
            self.pointer = "main", tree["clears"]


#: The data of `memory` is shared by the handles of one process, and dies with it.
STORES = {
    "memory": MemorySession,
    "files": FileSession,
    "sqlite": SqliteSession,
    "parts": PartsSession,
    "cached": CachedSession,
    "branching": BranchingSession,
}
