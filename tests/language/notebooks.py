"""A small contract whose methods have twins, and stores with either half or both."""

import asyncio

from sessioncheck.spec import Attribute, Binding, Contract, Id, Method, Property, Text

KEPT = Property("kept", "Every line comes back once, in order.", "Notebook.lines")

notebook = Contract(
    "notebook",
    key={"page": Id(alike=[])},
    initial=(),
    properties=[KEPT],
    binding=Binding(factory_takes=["page"], methods=[Method("wipe", twin="awipe")]),
)


@notebook.write(Method("write", "line", twin="awrite"), line=Text(longest=50))
def write(lines, line):
    yield None, (*lines, line)


@notebook.read(Method("lines", twin="alines", iterates=True))
def read(lines):
    yield list(lines)


@notebook.read(Attribute("length", twin="alength"))
def length(lines):
    yield len(lines)


def wipe_page(store):
    store.wipe()


@notebook.write(wipe_page)
def wipe(lines):
    yield None, ()


PAGES = {}


class Page:
    def __init__(self, directory, page):
        self.held = PAGES.setdefault((directory, page), [])


class SyncOnly(Page):
    def write(self, line):
        self.held.append(line)

    def lines(self):
        yield from list(self.held)

    @property
    def length(self):
        return len(self.held)

    def wipe(self):
        self.held.clear()

    async def awrite(self, line):
        raise NotImplementedError


class AsyncOnly(Page):
    async def awrite(self, line):
        await asyncio.sleep(0)
        self.held.append(line)

    async def alines(self):
        for line in list(self.held):
            yield line

    async def alength(self):
        return len(self.held)

    async def awipe(self):
        self.held.clear()

    def lines(self):
        raise NotImplementedError
        yield


class Both(AsyncOnly, SyncOnly):
    lines = SyncOnly.lines


class ReversedWhenAsync(Both):
    async def alines(self):
        for line in self.held[::-1]:
            yield line


class ReversedWhenSync(Both):
    def lines(self):
        return reversed(self.held)


class WipesNothingWhenAsync(Both):
    async def awipe(self):
        pass
