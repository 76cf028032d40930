"""A handle that also finds out, by trying, how its store differs from others of the contract."""

import contextlib
import functools
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from sessioncheck.calls.adapter import Adapter
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, is_exception
from sessioncheck.derive.draft import Draft
from sessioncheck.derive.model import ONE_THREAD
from sessioncheck.derive.twins import ABSENT, ASYNC
from sessioncheck.spec.binding import Method, has
from sessioncheck.spec.operation import Operation


class FirstLook(Adapter):
    def details(self) -> Mapping[str, Json]:
        twins = {ABSENT: self._absent_twins} if self._model.twinned else {}
        threads = {ONE_THREAD: True} if self._is_tied_to_its_thread() else {}
        return {**self._own_details(), **twins, **threads}

    def lacks(self) -> Mapping[str, str]:
        lacks = {}
        for operation in self._model.declared.operations.values():
            method = operation.native
            if (
                isinstance(method, Method)
                and method.optional
                and self._is_absent(method, operation)
            ):
                lacks[operation.name] = "the store does not implement it"
        twins = {method.twin for method in self._model.twinned}
        if twins and twins <= set(self._absent_twins):
            lacks[ASYNC] = "the store has no async methods"
            if self._target.export:
                lacks[ASYNC] = "in JavaScript no method has a twin"
        if self._binding.lacks:
            offered = {"details": self.details(), "volatile": self._target.volatile}
            lacks = {**self._function(self._binding.lacks, self.store, offered), **lacks}
        return lacks

    @functools.cached_property
    def _absent_twins(self) -> list[str]:
        """Only a call can tell a stub, so each operation is tried in both ways."""
        if self._target.handshake:
            return [method.names[1] for method in self._model.twinned]
        for operation in (*self._words.writes, *self._words.reads):
            for way in ({}, {ASYNC: True}):
                with contextlib.suppress(Exception):
                    self.call(self._harmless(operation) | way)
        return sorted(self._stubs or self._model.absent)

    def _is_tied_to_its_thread(self) -> bool:
        """As a plain `sqlite3` connection is, which only some interfaces rule out."""
        model = self._model
        if (
            model.declared.strict
            or model.twinned
            or self._binding.is_async
            or self._target.volatile
        ):
            return False
        read = self._harmless(self._words.reads[0])
        with ThreadPoolExecutor(1) as pool:
            elsewhere = pool.submit(self.perform, read).result()
        return is_exception(elsewhere) and not is_exception(self.perform(read))

    def _harmless(self, operation: Operation) -> Op:
        """A step on a thing that no other step uses."""
        words = self._words
        chosen = {id: id.name(0) for id in words.keys_made_by(words.create)}
        address = dict.fromkeys(words.home, "unused") | chosen
        if chosen:
            self.perform(Draft(words).usual(words.create, address))
        return Draft(words).usual(operation, address)

    def _is_absent(self, method: Method, operation: Operation) -> bool:
        """Whether the store has no such method, or only a stub."""
        try:
            self.call(self._harmless(operation))
        except Exception as error:
            is_stub = isinstance(error, NotImplementedError) or self._binding.is_stub(error)
            return is_stub or not any(has(self.store, name) for name in method.names)
        return False
