from segmentlog.service import SessionService
from tests.broken.service.base import broken


class Searching(SessionService):
    """Searches the memories of every user whom `is_same` takes for the one who asks."""

    def __init__(self, store):
        super().__init__(store)
        self.users = {}

    def store_memory(self, key):
        self.users[key.app, key.user] = None
        return super().store_memory(key)

    def search_memory(self, app, user, query, *, limit=10):
        others = [other for other in self.users if self.is_same((app, user), other)]
        search = super().search_memory
        owners = dict.fromkeys([(app, user), *others])
        return [memory for owner in owners for memory in search(*owner, query, limit=limit)]


@broken("memory-is-private")
class SharesMemoryAcrossUsers(Searching):
    """Keeps memory by app alone."""

    def is_same(self, asker, owner):
        return asker[0] == owner[0]


@broken("memory-ids-with-separators")
class JoinsAppAndUserWithASlash(Searching):
    """`a/b` and `c` make the same key as `a` and `b/c`."""

    def is_same(self, asker, owner):
        return "/".join(asker) == "/".join(owner)


@broken("memory-ids-with-wildcards")
class SearchesByPattern(Searching):
    """Puts the user's id into a `LIKE`."""

    def is_same(self, asker, owner):
        return asker[1].endswith("%") and owner[1].startswith(asker[1][:-1])


@broken("memory-recall")
class LimitsBeforeItMatches(SessionService):
    """With a limit of one, looks at the newest memory only."""

    def search_memory(self, app, user, query, *, limit=10):
        found = super().search_memory(app, user, query, limit=limit)
        newest = {
            session.window[-1].id
            for session in map(self.get_session, self.list_sessions(app, user))
            if session.window
        }
        return [memory for memory in found if limit > 1 or memory.event_id in newest]


@broken("memory-limit")
class IgnoresTheLimit(SessionService):
    """Gives every match."""

    def search_memory(self, app, user, query, *, limit=10):
        return super().search_memory(app, user, query, limit=10**6)


@broken("memory-stored-once")
class RemembersAgainAndAgain(SessionService):
    """Each time that a session is stored, its memories are added once more."""

    copies = 1

    def store_memory(self, key):
        new = super().store_memory(key)
        self.copies += not new
        return new

    def search_memory(self, *query, limit=10):
        return (super().search_memory(*query, limit=limit) * self.copies)[:limit]
