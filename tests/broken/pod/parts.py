"""Makes a broken pod out of one broken part."""

from msgspec.structs import replace

from segmentlog import replay
from segmentlog.pod import Pod
from tests.broken.catalogue import broken


def broken_pod(property, **options):
    """Registers a subclass of `Pod`, or of one of the classes that a pod is made of."""

    def register(part):
        slot = {f"_{part.__base__.__name__}": part, "__doc__": part.__doc__}
        pod = type(part.__name__, (Pod,), slot | {"__module__": part.__module__})
        broken(property, part="pod", **options)(part if issubclass(part, Pod) else pod)
        return part

    return register


def set_live(journal, *entries, **fields):
    """Changes live state behind the log's back."""
    state = replace(replay(entries, start=journal.state), **fields)
    counted = replace(state, entries_count=journal.state.entries_count)
    journal.position = journal.position._replace(state=counted)
