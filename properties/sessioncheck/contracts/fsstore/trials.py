"""Experiments in a session of their own, which is gone afterwards. Each method is an operation."""

import contextlib
import os
import re
import shutil
import stat
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes
from uuid import UUID

import segmentlog
from segmentlog import Corrupt, FsStore, InvalidEntry, State, entries, trace
from segmentlog.cli.catalog import Log
from segmentlog.cli.repair import Refused, repair
from segmentlog.cli.verify import Finding, Summary, verify
from sessioncheck.contracts.fsstore.descriptors import open_under
from sessioncheck.contracts.fsstore.values import spoilt
from sessioncheck.core.compare import Json, plain
from sessioncheck.core.steps import Op

#: The words by which a reason names its cause.
CAUSES = (
    *("UTF-16", "UTF-32", "NUL", "invalid UTF-8", "code page", "pretty-printed", "byte order mark"),
    *("lone CR", "glued", "cut off", "trailing comma", "not JSON", "nested", "64 MiB"),
    *("missing field", "unknown", "current dialect", "legacy dialect"),
)
_FIELD = re.compile(r"(?:([\w.\[\]]+): )?(?:missing field '(\w+)')?")
_POSITION = re.compile(r" at ((?:byte|column) \d+(?:: .*)?)")
_NOT_A_BAD_LINE = ("origin points nowhere", "tool result without a call", "torn tail")
_ENTRY, _LINE = entries.TurnEnd(1, 1), b'{"kind":"turn_end","ts":1,"turn_count":1}\n'
_RECORD = trace.Lifecycle(ts=1, turn=1, label="a")
_SOMEONE_ELSE = 12345
_CLOCK_SLACK_MS = 60_000  # the clock may be set meanwhile


def verified(store: FsStore, session: UUID, segment: UUID, verify: Any = verify) -> Json:
    """What `segmentlog verify` makes of one log."""
    log = Log(session, segment, f"{store.root}/{session}/{segment}.jsonl", 0, store.dialect)
    found = list(verify(log, (), lambda advance: None))
    damage = [f for f in found if isinstance(f, Finding) and f.level == "damage"]
    lines = [finding.line for finding in damage if not finding.text.startswith(_NOT_A_BAD_LINE)]
    return next(({"bad_lines": lines} | f._asdict() for f in found if isinstance(f, Summary)), None)


class Trials:
    def __init__(self, store: FsStore, operations: Any, session: UUID, segment: UUID) -> None:
        self._store = store
        self._operations = operations
        self._key = session, segment
        self._folder = store.root / str(session)
        self._log = self._folder / f"{segment}.jsonl"

    def run(self, op: Op) -> Json:
        self._folder.mkdir(parents=True)
        try:
            return getattr(self, op["op"])(op)
        finally:
            self._store.close()
            _remove(self._folder)

    def try_file(self, op: Op) -> Json:
        """What a read, or another call, says of a log of these bytes."""
        self._log.write_bytes(unquote_to_bytes(op["bytes"]))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                self._calls()[op.get("call", "read_all")]()
                line, reason = None, " ".join(str(warning.message) for warning in caught)
            except Corrupt as error:
                line, reason = error.line, error.reason
        field, position = _FIELD.match(reason), _POSITION.search(reason)
        said = {
            "line": line,
            "causes": [cause for cause in CAUSES if cause in reason],
            "field": field and ".".join(filter(None, field.groups())),
            "at": position and position[1],
            "size": self._log.stat().st_size,
        }
        return {name: said[name] for name in op["says"]}

    def try_repair(self, op: Op) -> Json:
        """The domains of the extensions in a log of these bytes, after any call and a repair.

        The encoding is named only if repair leaves the log without it.
        """
        self._log.write_bytes(unquote_to_bytes(op["bytes"]))
        if "call" in op:
            with contextlib.suppress(Corrupt):
                self._calls()[op["call"]]()
        log = Log(*self._key, str(self._log), 0, self._store.dialect)
        try:
            repair(log, None, lambda advance: None)
        except Refused:
            repair(log, op.get("encoding"), lambda advance: None)
        found = self._store.read_all(*self._key)
        return [entry.domain for entry in found if isinstance(entry, entries.Extension)]

    def try_long_line(self, op: Op) -> Json:
        """The second line has this width. If it has a line feed, a good and a bad one follow."""
        wide = _LINE[:-2].ljust(op["width"] - 1) + (b" " if op["ending"] == "cut" else b"}")
        good = _LINE[:-2].ljust(2**20) + b"}\n"  # long, so that it ends in a later block
        rest = b"\n" + good + b"garbage\n" if op["ending"] == "line feed" else b""
        self._log.write_bytes(b"".join([_LINE, wide, rest]))
        found = verified(self._store, *self._key)
        return {"bad_lines": found["bad_lines"], "entries": found["entries"]} | {
            name: _answer(self._calls()[name]) for name in ("read_all", "read_entry_count")
        }

    def try_long_entry(self, op: Op) -> Json:
        """By how much the log grows with an entry whose line has this width."""
        short = segmentlog.from_json(op["entry"] | {op["text"]: ""}, dialect=self._store.dialect)
        self._store.append(*self._key, short)
        size = self._log.stat().st_size
        long = spoilt(short, [op["text"]], "x" * (op["width"] - (size - 1)))
        with contextlib.suppress(InvalidEntry):
            self._store.append(*self._key, long)
        return self._log.stat().st_size - size

    def try_access(self, op: Op) -> Json:
        """The modes of the session's files after a write, and whether the log has its owner."""
        before = None
        if "mode" in op:
            self._log.write_bytes(_LINE + unquote_to_bytes(op.get("bytes", "")))
            self._log.chmod(op["mode"])
            with contextlib.suppress(OSError):  # unless the process may give files away
                os.chown(self._log, _SOMEONE_ELSE, _SOMEONE_ELSE)
            before = _owner(self._log)
        usual = os.umask(op["umask"])
        try:
            self._calls()[op["call"]]()
        finally:
            os.umask(usual)
        files = [path.stat() for path in self._folder.iterdir()]
        return {
            "modes": sorted({stat.S_IMODE(file.st_mode) for file in files}),
            "same_owner": before is None or before == _owner(self._log),
        }

    def try_release(self, op: Op) -> Json:
        """How many files that a call has removed are still open, and so still take up room."""
        for call in ("append", "append", op["call"]):
            self._calls()[call]()
        return sum(
            path.endswith(" (deleted)")
            for path in open_under(self._store.root)
            if self._log.name in path
        )

    def try_obstacle(self, op: Op) -> Json:
        """The answers to these calls, with something else where a session or a log belongs."""
        folder, is_deleted = self._folder, "deletion" in op["what"]
        elsewhere = folder.with_name(f".{folder.name}.deleted" if is_deleted else "elsewhere")
        with _removing(elsewhere):
            self._log.write_bytes(_LINE)
            self._store.append(*self._key, _ENTRY)
            match op["what"]:
                case "a FIFO for the log":
                    self._log.unlink()
                    os.mkfifo(self._log)
                case "a broken link for the log":
                    self._log.unlink()
                    self._log.symlink_to(elsewhere / "gone")
                case "a doubled suffix":
                    self._log.rename(f"{self._log}.jsonl")
                case "a file for the session":
                    _remove(folder)
                    folder.touch()
                case "a link for the session":
                    folder.symlink_to(folder.rename(elsewhere))
                case "an unfinished deletion":
                    folder.rename(elsewhere)
                case _:
                    _remove(folder)
                    folder.symlink_to(elsewhere)
            answers = {name: _answer(self._calls()[name]) for name in op["calls"]}
            return answers | {"files kept": (elsewhere / self._log.name).exists()}

    def try_misuse(self, op: Op) -> Json:
        """The error of a call that breaks the interface. It must leave the log alone."""
        store, (session, segment) = self._store, self._key
        self._log.write_bytes(_LINE)
        text: Any = "../a"
        misuses: dict[str, Callable[[], object]] = {
            "text for a session": lambda: store.append(text, segment, _ENTRY),
            "text for a segment": lambda: store.append(session, text, _ENTRY),
            "text for a session to list": lambda: store.list_segments(text),
            "text for a session to delete": lambda: store.delete_session(text),
            "a negative count": lambda: store.truncate(session, segment, -1),
            "text for an entry": lambda: store.append(session, segment, text),
            "an entry for a trace record": lambda: store.append_trace(*self._key, _ENTRY),  # type: ignore[arg-type]
            "text to replay": lambda: self._operations.replay([text]),
            "changing a state": lambda: setattr(State(), "turn_count", 1),
            "changing a usage": lambda: setattr(segmentlog.Usage(1, 1), "history_len", 2),
        }
        try:
            misuses[op["what"]]()
        except Exception as error:
            said = "" if not isinstance(error, TypeError) or "str" in str(error) else f": {error}"
            return type(error).__name__ + said if self._log.read_bytes() == _LINE else "a change"
        return None

    def try_defaults(self, op: Op) -> Json:
        """The entry of an operation with no optional argument. Ids and times are checked here."""
        store, name = self._store, op["call"]
        self._log.write_bytes(_LINE)
        arguments: dict[str, list[Any]] = {
            "create": [],
            "fork": [State()],
            "fork_at": [*self._key, 1],
            "create_compacted_segment": [*self._key, State()],
            "save_user_input": [*self._key, []],
            "save_run_completed": [*self._key, "finished"],
            "save_run_errored": [*self._key, "a"],
            "save_usage": [*self._key, segmentlog.Usage(1, 2)],
        }
        known = {*store.list_sessions(), self._key[1]}
        head = getattr(self._operations, name)(store, *arguments[name])
        key = head[:2] if head else self._key
        entry = segmentlog.to_json(store.read_all(*key)[-1])
        if key[0] not in known:
            store.delete_session(key[0])
        is_now = abs(entry["ts"] - time.time() * 1000) < _CLOCK_SLACK_MS
        return {
            "new ids": sum(part not in known and part.version == 7 for part in key),
            "entry": {k: v for k, v in entry.items() if not k.endswith(("_id", "_from"))}
            | {"ts": "now" if is_now else entry["ts"]},
        }

    def try_modified_at(self, op: Op) -> Json:
        """`session_modified_at`, with these times on the directory and on its files."""
        for number, _ in enumerate(op["moments"][1:]):
            (self._folder / str(number)).touch()
        for path, ms in zip([self._folder, *self._folder.iterdir()], op["moments"], strict=False):
            os.utime(path, ns=(0, ms * 1_000_000))
        if not op["moments"]:
            self._folder.rmdir()
        return plain(self._store.session_modified_at(self._key[0]))

    def _calls(self) -> dict[str, Callable[[], object]]:
        store, (session, segment) = self._store, self._key
        return {
            "append": lambda: store.append(session, segment, _ENTRY),
            "append_trace": lambda: store.append_trace(session, segment, _RECORD),
            "create_segment": lambda: store.create_segment(session, segment, [_ENTRY]),
            "truncate": lambda: store.truncate(session, segment, 0),
            "delete_session": lambda: store.delete_session(session),
            "read_all": lambda: len(store.read_all(session, segment)),
            "read_entry_count": lambda: store.read_entry_count(session, segment),
            "exists": lambda: store.exists(session, segment),
            "list_sessions": lambda: session in store.list_sessions(),
            "list_segments": lambda: segment in store.list_segments(session),
        }


def _owner(path: Path) -> tuple[int, int]:
    return path.stat().st_uid, path.stat().st_gid


def _answer(call: Callable[[], object]) -> Json:
    try:
        return plain(call())
    except Corrupt as error:
        return f"Corrupt at line {error.line}"
    except segmentlog.NotFound:
        return "NotFound"
    except OSError:
        return "OSError"


@contextlib.contextmanager
def _removing(path: Path) -> Iterator[None]:
    try:
        yield
    finally:
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
