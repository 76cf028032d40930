"""Model-written versions of a chat store in plain files. `First` is the previous one of all."""

import contextlib
import fcntl
import json
import os


class First:
    """One JSON file, which a write replaces under a lock."""

    name, lock = "chats.json", "lock"

    def __init__(self, directory):
        self.directory = directory

    def add(self, chat, message):
        with self.locked():
            chats = self.load()
            self.save(chats | {chat: [*chats.get(chat, []), message]})

    def get(self, chat):
        with self.locked():
            return self.load().get(chat, [])

    def clear(self, chat):
        with self.locked():
            self.save(self.load() | {chat: []})

    @contextlib.contextmanager
    def locked(self):
        with open(self.directory / self.lock, "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def read(self):
        try:
            return json.loads((self.directory / self.name).read_text())
        except FileNotFoundError:
            return {}

    def load(self):
        return dict(self.read())

    def save(self, data):
        (self.directory / "draft").write_text(json.dumps(data))
        os.replace(self.directory / "draft", self.directory / self.name)


class Wraps(First):
    """Correct, with a warning: the file becomes a list, which the old version fails on."""

    def load(self):
        data = self.read()
        return data[1] if isinstance(data, list) else data

    def save(self, chats):
        super().save([2, chats])


class RewritesInPlace(Wraps):
    def __init__(self, directory):
        super().__init__(directory)
        with self.locked():
            if isinstance(data := self.read(), dict):
                (directory / self.name).write_text(json.dumps([2, data]))


class RewritesAtItsFirstWrite(Wraps):
    def save(self, chats):
        if (data := self.read()) and isinstance(data, dict):
            (self.directory / self.name).write_text(json.dumps([2, data]))
        super().save(chats)


class TakesAFailureForNoData(Wraps):
    def __init__(self, directory):
        super().__init__(directory)
        with self.locked():
            try:
                chats = self.load()
            except OSError:
                chats = {}
            self.save(chats)


class MigratesWithoutTheLock(Wraps):
    def __init__(self, directory):
        super().__init__(directory)
        if (data := self.read()) and isinstance(data, dict):
            with self.locked():
                self.save(data)


class TakesAnotherLock(First):
    lock = "chats.lock"


class NeverLocks(First):
    """A bug of its own in races, and at a kill: no upgrade is to blame for either."""

    def locked(self):
        return contextlib.nullcontext()

    def save(self, data):
        (self.directory / self.name).write_text(json.dumps(data))
