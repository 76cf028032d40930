"""`sessioncheck serve`: the reference driver."""

import contextlib
import functools
import json
import os
import secrets
import sys
from pathlib import Path

import attrs

from sessioncheck import contracts
from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.front.serve_steps import StepServer
from sessioncheck.targets.loading import load
from sessioncheck.targets.stdio.calls import ServedStore
from sessioncheck.targets.stdio.protocol import UNSERIALISABLE, VERSION, encode
from sessioncheck.targets.stdio.steps import STEPS
from sessioncheck.targets.target import Target
from sessioncheck.world import scratch


def serve(name: str, contract: str | None = None) -> int:
    # Whatever the store prints, on import too, must not end up among the answers.
    sys.stdout.flush()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if name.startswith("exec:"):
        raise CannotCheck(f"{name} is a driver already")
    with contextlib.closing(_Server(load(name), contract)) as server:
        for line in filter(bytes.strip, sys.stdin.buffer):
            answers.write(encode(server.answer(line)))
            answers.flush()
    return 0


class _Server:
    def __init__(self, target: Target, binding: str | None) -> None:
        self._target, self._steps = target, StepServer(target, binding)
        self._contract: str | None = None
        self._store: ServedStore | None = None
        self._cleanup = contextlib.ExitStack()

    def answer(self, line: bytes) -> Json:
        request: Json = {}
        try:
            match json.loads(line, object_hook=lambda o: object() if o == UNSERIALISABLE else o):
                case {"method": str(method)} as request:
                    return {"id": request.get("id"), "result": self._call(method, request)}
            raise CannotCheck('a request is an object with an "id", a "method" and "params"')
        except Exception as error:
            if self._contract == STEPS:
                return {"id": request.get("id"), "error": self._steps.error(error)}
            fields = self._store.error(error) if self._store else {"kind": "failed"}
            message = str(error) if isinstance(error, CannotCheck) else describe(error)
            return {"id": request.get("id"), "error": fields | {"message": message}}

    def close(self) -> None:
        self._store = None
        self._steps.close()
        self._cleanup.close()

    def _call(self, method: str, request: Json) -> Json:
        params = request.get("params", {})
        if method == "hello":
            return self._hello(params)
        if self._contract is None:
            raise CannotCheck('the first request must be "hello"')
        if self._contract == STEPS:
            return self._steps.call(method, params)
        if method == "discard":
            self._target.discard(Path(params["directory"]))
        elif method in ("open", "close"):
            self.close()
            if method == "open":
                self._store = self._open(
                    self._contract, Path(params["directory"]), self._cleanup, params
                )
        elif self._store is None:
            raise CannotCheck(f'{method!r:.60} needs an "open" before it')
        else:
            return self._store.call(method, params)
        return None

    def _hello(self, params: Json) -> Json:
        if (params.get("protocol"), params.get("contract")) == (VERSION, STEPS):
            self._contract = STEPS
            return {"protocol": VERSION, "contract": STEPS}
        if params.get("protocol") != VERSION or params.get("contract") not in contracts.SERVED:
            served = ", ".join(contracts.SERVED)
            raise CannotCheck(f"this driver speaks protocol {VERSION}, for {served}")
        with contextlib.ExitStack() as brief:
            folder = scratch.make()
            brief.callback(scratch.remove, folder)
            # A new directory, since a store expects it empty, and its name to be a valid SQL name.
            directory = Path(folder, f"case{secrets.token_hex(6)}")
            directory.mkdir()
            brief.callback(self._target.discard, directory)
            capabilities = self._open(params["contract"], directory, brief, params).capabilities()
        self._contract = params["contract"]
        if self._target.keeps_data_elsewhere:
            capabilities["methods"].append("discard")
        return {"protocol": VERSION, "contract": self._contract} | capabilities

    def _open(
        self, contract: str, directory: Path, cleanup: contextlib.ExitStack, params: Json
    ) -> ServedStore:
        target = self._target
        if "url" in params:
            target = attrs.evolve(
                target, factory=functools.partial(target.factory, url=params["url"])
            )
        return ServedStore(contracts.find(contract).store, target, directory, cleanup)
