"""Notes where each task was in its source when a scheduler let another go on."""

from collections import defaultdict

from sessioncheck.core.places import Place
from sessioncheck.world import whereabouts

_MAX_PLACES = 10


class Switches:
    """It stays empty unless `whereabouts` is active."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        #: By task: where it took each lock that it holds.
        self._locks: defaultdict[int, list[Place | None]] = defaultdict(list)

    def locked(self, task: int) -> None:
        self._locks[task].append(whereabouts.place("while it held the lock that it took at", task))

    def unlocked(self, task: int) -> None:
        del self._locks[task][-1:]

    def paused(self, task: int, *, waits: bool = False) -> None:
        place = whereabouts.place(f"task {task} {'waited' if waits else 'paused'} at", task)
        # One that polls for a lock comes by here again and again.
        if place and not (waits and place in self.places):
            self._add(place)
            # The last lock of one that waits is the one that it waits for.
            held = list(filter(None, self._locks[task][: -1 if waits else None]))
            for lock in held[:1]:
                if lock.lines != place.lines and lock not in self.places:
                    self._add(lock)

    def ended(self, task: int) -> None:
        place = Place(f"task {task} ran to its end")
        if whereabouts.is_active() and place not in self.places:
            self._add(place)

    def _add(self, place: Place) -> None:
        if len(self.places) < _MAX_PLACES:
            self.places.append(place)
