"""Native calls that try something in a session of their own, which is gone afterwards."""

import contextlib
import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes
from uuid import UUID

import segmentlog
from segmentlog import Corrupt, InvalidEntry, entries, trace
from segmentlog.cli.catalog import Log
from segmentlog.cli.repair import Refused, repair
from sessioncheck.contracts.fsstore.descriptors import open_under
from sessioncheck.contracts.fsstore.values import with_value_at
from sessioncheck.core.compare import Json
from sessioncheck.spec import Op
from sessionspec.spelling import MAX_LINE_BYTES

_KEY = _SESSION, _SEGMENT = UUID(int=90), UUID(int=91)
_ENTRY, _LINE = entries.TurnEnd(1, 1), b'{"kind":"turn_end","ts":1,"turn_count":1}\n'
#: Plain arguments for each method that takes a session.
ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "append": (*_KEY, _ENTRY),
    "append_trace": (*_KEY, trace.Lifecycle(ts=1, turn=1, label="a")),
    "create_segment": (*_KEY, [_ENTRY]),
    "truncate": (*_KEY, 0),
    "delete_session": (_SESSION,),
    "read_all": _KEY,
    "read_entry_count": _KEY,
    "exists": _KEY,
    "list_segments": (_SESSION,),
}
#: Plain arguments, after the key, for functions that save an entry.
SAVED: dict[str, tuple[Any, ...]] = {
    "save_user_input": ([],),
    "save_run_completed": ("finished",),
    "save_run_errored": ("a",),
    "save_usage": (segmentlog.Usage(1, 2),),
}
_SOMEONE_ELSE = 12345
_CLOCK_SLACK_MS = 60_000  # the clock may be set meanwhile


def try_repair(store: Any, op: Op) -> list[str]:
    """The domains of the extensions in a log of these bytes, after any call and a repair.

    The encoding is named only if repair leaves the log without it.
    """
    with _own_log(store) as path:
        path.write_bytes(unquote_to_bytes(op["bytes"]))
        if "call" in op:
            with contextlib.suppress(Corrupt):
                _call(store, op["call"])
        log = Log(*_KEY, str(path), 0, store.dialect)
        try:
            repair(log, None, lambda advance: None)
        except Refused:
            repair(log, op.get("encoding"), lambda advance: None)
        return [e.domain for e in store.read_all(*_KEY) if isinstance(e, entries.Extension)]


def try_long_entry(store: Any, width: int, entry: Json, text: str) -> int:
    """By how much the log grows with an entry whose line has this width. One that fits is read."""
    with _own_log(store) as log:
        short = segmentlog.from_json(entry | {text: ""}, dialect=store.dialect)
        store.append(*_KEY, short)
        size = log.stat().st_size
        with contextlib.suppress(InvalidEntry):
            store.append(*_KEY, with_value_at(short, [text], "x" * (width - (size - 1))))
        if width <= MAX_LINE_BYTES:
            store.read_all(*_KEY)
        return log.stat().st_size - size


def try_access(store: Any, op: Op) -> Json:
    """The modes of the session's files after a write, and whether the log has its owner."""
    with _own_log(store) as log:
        before = None
        if "mode" in op:
            log.write_bytes(_LINE + unquote_to_bytes(op.get("bytes", "")))
            log.chmod(op["mode"])
            with contextlib.suppress(OSError):  # unless the process may give files away
                os.chown(log, _SOMEONE_ELSE, _SOMEONE_ELSE)
            before = _owner(log)
        usual = os.umask(op["umask"])
        try:
            _call(store, op["call"])
        finally:
            os.umask(usual)
        return {
            "modes": sorted({stat.S_IMODE(path.stat().st_mode) for path in log.parent.iterdir()}),
            "same_owner": before is None or before == _owner(log),
        }


def try_release(store: Any, call: str) -> int:
    """How many files that a call has removed are still open, and so still take up room."""
    with _own_log(store) as log:
        for name in ("append", "append", call):
            _call(store, name)
        return sum(log.name in p and p.endswith(" (deleted)") for p in open_under(store.root))


def try_linked_session(store: Any) -> Json:
    """A session that is a link is used, but not listed, and deleting it removes only the link."""
    with _own_log(store) as log:
        log.write_bytes(_LINE)
        elsewhere = log.parent.rename(store.root / "elsewhere")
        try:
            log.parent.symlink_to(elsewhere)
            _call(store, "append")
            return {
                "listed": _SESSION in store.list_sessions(),
                "entries": len(_call(store, "read_all")),
                "deleted": _call(store, "delete_session"),
                "files kept": (elsewhere / log.name).exists(),
            }
        finally:
            _remove(elsewhere)


def try_text_for_an_id(store: Any, call: str) -> str | None:
    """The error of a call whose session is the text of an id. It must leave the log alone."""
    with _own_log(store) as log:
        log.write_bytes(_LINE)
        try:
            getattr(store, call)(str(_SESSION), *ARGUMENTS[call][1:])
        except Exception as error:
            return type(error).__name__ if log.read_bytes() == _LINE else "a change"
        return None


def try_default_time(store: Any, call: str, parts: Any) -> Json:
    with _own_log(store):
        getattr(parts.get("operations", segmentlog), call)(store, *_KEY, *SAVED[call])
        [entry] = store.read_all(*_KEY)
        return "now" if abs(entry.ts - time.time() * 1000) < _CLOCK_SLACK_MS else entry.ts


def try_modified_at(store: Any, moments: list[int]) -> Json:
    """`session_modified_at`, with these times on the directory and on its files."""
    with _own_log(store) as log:
        folder = log.parent
        for number in range(len(moments) - 1):
            (folder / str(number)).touch()
        for path, ms in zip([folder, *folder.iterdir()], moments, strict=False):
            os.utime(path, ns=(0, ms * 1_000_000))
        if not moments:
            folder.rmdir()
        return store.session_modified_at(_SESSION)


@contextlib.contextmanager
def _own_log(store: Any) -> Iterator[Path]:
    """The path of a log in a temporary session. Only its folder exists yet."""
    folder = store.root / str(_SESSION)
    folder.mkdir(parents=True)
    try:
        yield folder / f"{_SEGMENT}.jsonl"
    finally:
        store.close()
        _remove(folder)


def _call(store: Any, method: str) -> Any:
    return getattr(store, method)(*ARGUMENTS[method])


def _owner(path: Path) -> tuple[int, int]:
    return path.stat().st_uid, path.stat().st_gid


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
