"""The end of `targets.stdio.steps` that has the store: it makes a contract's native calls."""

import json
from pathlib import Path

import attrs

from sessioncheck import contracts
from sessioncheck.calls.first_look import FirstLook
from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck, explain
from sessioncheck.core.names import CaseNames
from sessioncheck.core.traits import Traits
from sessioncheck.engine.subject import Subject
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.targets.loading import takes_url
from sessioncheck.targets.stdio.steps import packed, unpacked
from sessioncheck.targets.target import Target


class StepServer:
    def __init__(self, target: Target, contract: str | None) -> None:
        """With a `contract`, the store is bound by that and not by the one that the run has."""
        self._target, self._contract = target, contract
        self._subject: Subject | None = None
        self._adapter: FirstLook | None = None
        self._names = CaseNames()

    def call(self, method: str, params: Json) -> Json:
        adapter = self._adapter
        if method == "load":
            self._subject = self._subject or self._load(params)
        elif method == "open" and self._subject:
            url = params["url"] if self._target.server or takes_url(self._target) else None
            directory = CaseDirectory(Path(params["directory"]), params["nonce"], lambda: None, url)
            self._names = directory.names
            self._adapter = self._subject.look_at(directory)
        elif method == "close":
            self.close()
        elif adapter and method in ("prepare", "perform", "record"):
            self._names.apply(unpacked(params["made"]))
            told = len(self._names.changes)
            answer = getattr(adapter, method)(json.loads(params["step"]))
            return {"answer": answer, "made": packed(self._names.changes[told:])}
        elif adapter and method in ("details", "lacks"):
            return dict(getattr(adapter, method)())
        else:
            raise CannotCheck(f'{method!r:.60} is unknown, or needs "load" and "open" before it')
        return None

    def error(self, error: Exception) -> Json:
        if isinstance(error, CannotCheck):
            return {"kind": "usage", "message": str(error)}
        return {"kind": "failed", "message": explain(error)}

    def close(self) -> None:
        adapter, self._adapter = self._adapter, None
        if adapter:
            adapter.close()

    def _load(self, params: Json) -> Subject:
        advice = "give `serve` a --contract file.py:NAME that its environment can import"
        if not (origin := self._contract or params["contract"]):
            raise CannotCheck(f"the contract has no name in any module: {advice}")
        try:
            contract = contracts.find(origin)
        except CannotCheck as error:
            raise CannotCheck(f"{error}; {advice}") from None
        target = attrs.evolve(self._target, limits=tuple(params["limits"]))
        return Subject(contract, target, Traits(details=params["details"], lacks=params["lacks"]))
