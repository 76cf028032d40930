"""A correct file store on `open()` and `pathlib`, with one lock file.

Its steps are small methods, so that a broken store can get exactly one of them wrong.
"""

import codecs
import contextlib
import fcntl
import json
import os
import re
import shutil
from pathlib import Path
from uuid import UUID

from segmentlog import Conflict, Corrupt, NotFound, from_json, to_json

_BLANK = re.compile(r"[^\S\x1c-\x1f]*")
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class PlainStore:
    def __init__(self, root):
        self.root = Path(root)

    def append(self, session, segment, entry, *, expected_count=None):
        path, line = self.path(session, segment), self.encode(entry)
        with self.locked():
            self.check_count(path, expected_count)
            self.add_line(path, line)

    def append_trace(self, session, segment, entry):
        with self.locked():
            self.add_line(self.path(session, segment, ".trace.jsonl"), self.encode(entry))

    def create_segment(self, session, segment, entries):
        path, content = self.path(session, segment), b"".join(map(self.encode, entries))
        with self.locked():
            path.parent.mkdir(exist_ok=True)
            self.replace(path, content)

    def truncate(self, session, segment, count, *, expected_count=None):
        with self.locked():
            path = self.existing(session, segment)
            entries = self.entries(path)
            self.check_count(path, expected_count)
            if count > len(entries):
                raise Corrupt(path, count, "past the end")
            self.cut(path, count)

    def delete_session(self, session):
        folder, bin = self.root / str(session), self.root / ".deleted"
        with self.locked():
            if not folder.is_dir():
                return False
            if bin.exists():
                shutil.rmtree(bin)
            folder.rename(bin)
            self.sync_folder(self.root)
            shutil.rmtree(bin)
            return True

    def read_all(self, session, segment):
        with self.reading():
            return self.entries(self.existing(session, segment))

    def read_entry_count(self, session, segment):
        with self.reading():
            return self.count(self.existing(session, segment))

    def exists(self, session, segment):
        with self.reading():
            return self.path(session, segment).exists()

    def list_sessions(self):
        return _newest_first(path.name for path in self.root.iterdir() if path.is_dir())

    def list_segments(self, session):
        folder = self.root / str(session)
        with self.reading():
            files = list(folder.iterdir()) if folder.is_dir() else []
        return _newest_first(path.stem for path in files if path.suffix == ".jsonl")

    def lookup_session_of(self, segment):
        return next((s for s in self.list_sessions() if self.exists(s, segment)), None)

    # Locks and names

    @contextlib.contextmanager
    def locked(self):
        with open(self.root / ".lock", "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def reading(self):
        return self.locked()

    def path(self, session, segment, suffix=".jsonl"):
        return self.root / str(session) / f"{segment}{suffix}"

    def existing(self, session, segment):
        if not (path := self.path(session, segment)).exists():
            raise NotFound(segment)
        return path

    # Reading

    def split(self, path):
        """The file's byte order mark, its lines, and the torn write after them."""
        content = path.read_bytes()
        mark = codecs.BOM_UTF8 * content.startswith(codecs.BOM_UTF8)
        *lines, tail = content.removeprefix(mark).split(b"\n")
        return (mark, [*lines, tail], b"") if self.is_whole(tail) else (mark, lines, tail)

    def is_whole(self, tail):
        try:
            json.loads(tail.decode("latin-1"))
        except ValueError:
            return False
        return True

    def texts(self, path):
        """The lines that are not blank, each with its number."""
        for number, line in enumerate(self.split(path)[1], 1):
            try:
                text = self.decode(line)
            except UnicodeDecodeError as error:
                raise Corrupt(path, number, str(error)) from None
            if not self.is_blank(text):
                yield number, text

    def decode(self, line):
        return line.decode()

    def is_blank(self, text):
        return _BLANK.fullmatch(text)

    def parse(self, path, number, text):
        try:
            return from_json(json.loads(text))
        except ValueError as error:
            raise Corrupt(path, number, str(error)) from None

    def entries(self, path):
        return [self.parse(path, number, text) for number, text in self.texts(path)]

    def count(self, path):
        return sum(1 for _ in self.texts(path))

    def check_count(self, path, expected):
        if expected is not None and expected != (count := self.count(path) if path.exists() else 0):
            raise Conflict(expected, count)

    # Writing

    def encode(self, entry):
        return json.dumps(to_json(entry), sort_keys=True, ensure_ascii=False).encode() + b"\n"

    def add_line(self, path, line):
        path.parent.mkdir(exist_ok=True)
        path.touch()
        self.mend_tail(path)
        self.sync_names(path)
        size = path.stat().st_size
        try:
            self.write(path, "ab", line)
        except OSError:
            self.roll_back(path, size)
            raise

    def roll_back(self, path, size):
        os.truncate(path, size)

    def mend_tail(self, path):
        with open(path, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            if file.read() in (b"", b"\n"):
                return
        mark, lines, fragment = self.split(path)
        if fragment:
            self.set_aside(path, fragment)
        self.replace(path, mark + b"".join(line + b"\n" for line in lines))

    def set_aside(self, path, fragment):
        self.write(path.with_suffix(".fragments"), "ab", fragment + b"\n")

    def cut(self, path, count):
        self.replace(path, self.prefix(path, count))

    def prefix(self, path, count):
        """The bytes of the first `count` entries."""
        mark, lines, _ = self.split(path)
        last = [0, *(number for number, _ in self.texts(path))][count]
        return mark + b"".join(line + b"\n" for line in lines[:last])

    def replace(self, path, content):
        draft = path.with_suffix(".new")
        self.write(draft, "wb", content)
        draft.replace(path)
        self.sync_names(path)

    def write(self, path, mode, content):
        with open(path, mode) as file:
            file.write(content)
            file.flush()
            self.sync_file(file)

    def sync_file(self, file):
        os.fsync(file.fileno())

    def sync_names(self, path):
        self.sync_folder(path.parent)
        self.sync_folder(self.root)

    def sync_folder(self, folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _newest_first(names):
    return sorted((UUID(name) for name in names if _ID.fullmatch(name)), reverse=True)
