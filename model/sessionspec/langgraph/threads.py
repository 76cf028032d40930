"""Deleting, copying and pruning. Each yields the states that it may leave, the usual one first."""

from collections.abc import Callable, Collection, Iterator

from attrs import evolve

from sessionspec.langgraph.values import Checkpoint, Place, Saver, age


def delete(saver: Saver, threads: Collection[str]) -> Saver:
    kept = {place: held for place, held in saver.checkpoints.items() if place.thread not in threads}
    return evolve(saver, checkpoints=kept).without_writes(lambda place, _: place.thread in threads)


def copy(saver: Saver, source: str, target: str) -> Iterator[Saver]:
    """Copying onto a thread that has checkpoints is left open, so that call is never made."""
    if saver.places(target) or source == target:
        yield saver
        return
    copies = {Place(target, place.ns): saver[place] for place in saver.places(source)}
    early = saver.early_writes()
    # Writes whose checkpoint has not arrived may come along, and those at the target may stay.
    for before in (saver, delete(saver, [target])):
        for left_behind in ([], early):
            writes = {
                (Place(target, place.ns), id): held
                for (place, id), held in saver.writes.items()
                if place.thread == source and (place, id) not in left_behind
            }
            yield evolve(
                before,
                checkpoints={**saver.checkpoints, **copies},
                writes={**before.writes, **writes},
            )


def keep_latest(saver: Saver, threads: Collection[str]) -> Iterator[Saver]:
    """A call of a subgraph that ended before the root's newest checkpoint may go altogether."""

    def is_old(place: Place, checkpoint: Checkpoint) -> bool:
        return place.thread in threads and checkpoint is not saver[place][-1]

    def is_old_or_ended(place: Place, checkpoint: Checkpoint) -> bool:
        root = saver.find(Place(place.thread), None)
        has_ended = root is not None and ":" in place.ns and age(checkpoint.id) < age(root.id)
        return is_old(place, checkpoint) or (place.thread in threads and has_ended)

    early = {key for key in saver.early_writes() if key[0].thread in threads}
    for before in (saver, saver.without_writes(lambda *key: key in early)):
        yield from _without(before, is_old)
        yield from _without(before, is_old_or_ended)


def delete_runs(saver: Saver, runs: Collection[str]) -> Iterator[Saver]:
    return _without(saver, lambda _, each: each.body.data["metadata"].get("run_id") in runs)


def _without(saver: Saver, is_gone: Callable[[Place, Checkpoint], bool]) -> Iterator[Saver]:
    """A link to a parent that has gone may stay, be cleared, or lead on to the next ancestor."""
    gone = {
        (place, each.id): each
        for place, held in saver.checkpoints.items()
        for each in held
        if is_gone(place, each)
    }

    def next_ancestor(place: Place, id: str | None) -> str | None:
        while id and (place, id) in gone:
            id = gone[place, id].parent
        return id

    links: list[Callable[[Place, str | None], str | None]] = [
        lambda place, id: id,
        lambda place, id: None,
        next_ancestor,
    ]
    for link in links:
        after = saver.without_writes(lambda *key: key in gone)
        for place in {place for place, _ in gone}:
            kept = [each for each in saver[place] if (place, each.id) not in gone]
            ids = {each.id for each in kept}
            after = after.holding(
                place,
                (c if c.parent in ids else evolve(c, parent=link(place, c.parent)) for c in kept),
            )
        yield after
