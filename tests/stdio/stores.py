"""Stores to put behind a driver. Run as a program, it is a driver that offers less than most."""

import contextlib
import json
import subprocess
import sys

from segmentlog import FsStore, NotFound


class DropsRepeats(FsStore):
    def append(self, session, segment, entry, **condition):
        print("a store may print", entry)
        with contextlib.suppress(NotFound):
            if self.read_all(session, segment)[-1:] == [entry]:
                return
        super().append(session, segment, entry, **condition)


class SwallowsErrors(FsStore):
    def append(self, *arguments, **condition):
        with contextlib.suppress(OSError):
            super().append(*arguments, **condition)


class TruncatesInPlace(FsStore):
    """It empties the file, and then writes back what it keeps."""

    def truncate(self, session, segment, count, **condition):
        path = self.root / str(session) / f"{segment}.jsonl"
        kept = b"".join(path.read_bytes().splitlines(keepends=True)[:count])
        with path.open("wb") as file:
            file.write(kept)


def as_double(text):
    number = float(text)
    return int(number) if number.is_integer() else number


def main():
    command = [sys.executable, "-m", "sessioncheck", "serve", "fs"]
    store = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    for line in sys.stdin:
        request = json.loads(line, parse_int=as_double, parse_float=as_double)
        request["params"].pop("expected_count", None)
        print(json.dumps(request), file=store.stdin, flush=True)
        answer = json.loads(store.stdout.readline())
        if request["method"] == "hello":
            answer["result"] |= {"methods": [], "expected_count": False, "numbers": "double"}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
