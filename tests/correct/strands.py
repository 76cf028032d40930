"""A correct `Storage` of Strands Agents, which needs no part of that framework."""

from tests.correct.rows import Rows


class Storage:
    def __init__(self, directory):
        self.table = Rows(directory)

    async def write(self, key, data):
        self.table.extend(key, [data.hex()], replacing=True)

    async def read(self, key):
        return next(map(bytes.fromhex, self.table.rows(key)), None)

    async def delete(self, key):
        self.table.extend(key, [], replacing=True)

    async def list(self, query):
        return sorted(key for key in self.table.names() if key.startswith(query))
