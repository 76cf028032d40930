"""Notes where each task was in its source when a scheduler let another go on."""

from sessioncheck.core.places import Place
from sessioncheck.world import whereabouts

_MAX_SWITCHES = 8


class Switches:
    """It stays empty unless `whereabouts` is active."""

    def __init__(self) -> None:
        self.places: list[Place] = []

    def paused(self, task: int, *, waits: bool = False) -> None:
        place = whereabouts.place(f"task {task} {'waited' if waits else 'paused'} at", task)
        # One that polls for a lock comes by here again and again.
        if place and not (waits and place in self.places):
            self._add(place)

    def ended(self, task: int) -> None:
        if (
            whereabouts.is_active()
            and (place := Place(f"task {task} ran to its end")) not in self.places
        ):
            self._add(place)

    def _add(self, place: Place) -> None:
        if len(self.places) < _MAX_SWITCHES:
            self.places.append(place)
