"""Bugs below the interface, to be mixed into the stores of either SDK."""

import asyncio
import contextlib
import functools
from decimal import Decimal

from tests.correct.storage import rewritten


def as_in_jsonb(value):
    def number(x):
        return int(Decimal(repr(x))) if "e+" in repr(x) else x + 0.0

    return rewritten(value, float, number)


class FailsOnOverlap:
    in_transaction = False

    async def run(self, action, *args):
        if self.in_transaction:
            raise RuntimeError("cannot start a transaction within a transaction")
        self.in_transaction = True
        try:
            return await super().run(action, *args)
        finally:
            self.in_transaction = False


class KeepsTheLockWhenCancelled:
    @functools.cached_property
    def lock(self):
        return asyncio.Lock()

    async def run(self, action, *args):
        await self.lock.acquire()
        try:
            result = await super().run(action, *args)
        except Exception:
            self.lock.release()
            raise
        self.lock.release()
        return result


class SwallowsWriteErrors:
    def extend(self, name, rows):
        with contextlib.suppress(OSError):
            super().extend(name, rows)
