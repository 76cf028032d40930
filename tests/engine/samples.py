"""A user's stores, and a trace that one of them fails."""

import json
import shlex
import sys

MY_STORES = '''
import os
import time
from pathlib import Path

from segmentlog import FsStore

not_callable = 3


class KeepsOneMore(FsStore):
    def truncate(self, session, segment, count, **options):
        more = count < self.read_entry_count(session, segment)
        super().truncate(session, segment, count + more, **options)


class Announcing(FsStore):
    """Tells the test, through a named pipe, that a search is under way."""

    def truncate(self, *arguments, **options):
        Path("started").write_text("now")
        time.sleep(600)


def refuses(directory):
    raise ConnectionError("no server\\nat all")


def exits(directory):
    os._exit(3)


def not_a_store(directory):
    return {}
'''

HEADER = {"sessioncheck": 1, "contract": "segments"}
WHERE = {"session": "s01", "segment": "g01"}
ENTRY = {"kind": "run_errored", "ts": 1, "interrupted": True, "message": "caf\xe9\u2028"}
APPEND = {"op": "append", **WHERE, "entry": ENTRY}
READ = {"op": "read_all", **WHERE}
#: Fails on `KeepsOneMore`.
REWIND = [APPEND, {"op": "truncate", **WHERE, "count": 0}, READ]


def trace_text(steps=REWIND, header=HEADER):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in (header, *steps))


def serving(*arguments):
    """The target that is `sessioncheck serve` with these arguments."""
    return f"exec:{shlex.join([sys.executable, '-m', 'sessioncheck', 'serve', *arguments])}"


GET, POP = ({"op": name, "session": "s1"} for name in ("get_items", "pop_item"))


def add(*texts):
    items = [{"role": "user", "content": text} for text in texts]
    return {"op": "add_items", "session": "s1", "items": items}
