"""Faults that show only on some of the values and calls that a graph sends."""

import decimal
import enum
import functools
import math

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from tests.broken.catalogue import broken
from tests.correct.langgraph.memory import FullSaver

minimum = functools.partial(broken, volatile=True, tags=["minimum"])


def everywhere(change, value):
    if type(value) is dict:
        return {name: everywhere(change, each) for name, each in value.items()}
    return [everywhere(change, each) for each in value] if type(value) is list else change(value)


class ChangesState(FullSaver):
    def put(self, config, checkpoint, metadata, new_versions):
        values = everywhere(self.changed, checkpoint["channel_values"])
        return super().put(config, checkpoint | {"channel_values": values}, metadata, new_versions)


@minimum("channel-values")
class FlattensValues(ChangesState):
    """Makes a float of a Decimal, and a name of an Enum."""

    def changed(self, value):
        if isinstance(value, enum.Enum):
            return value.name
        return float(value) if isinstance(value, decimal.Decimal) else value


@minimum("channel-values")
class NullsInfinity(ChangesState):
    """Makes null of the floats that JSON lacks."""

    def changed(self, value):
        return None if isinstance(value, float) and not math.isfinite(value) else value


@minimum("channel-values")
class SpellsLargeFloatsOut(ChangesState):
    """Makes an integer of a large float, as JSONB does."""

    def changed(self, value):
        return int(value) if isinstance(value, float) and 1e16 <= value < 1e19 else value


@minimum("pending-writes")
class DropsImagesFromWrites(FullSaver):
    """Of a message in a write, it keeps only the parts that are text."""

    def put_writes(self, config, writes, task_id, task_path=""):
        def as_text(value):
            if not isinstance(getattr(value, "content", None), list):
                return value
            parts = [p for p in value.content if isinstance(p, str) or "image" not in p["type"]]
            return value.model_copy(update={"content": parts})

        writes = [(channel, everywhere(as_text, value)) for channel, value in writes]
        super().put_writes(config, writes, task_id, task_path)


@minimum("channel-values")
class CutsTextInItsSerde(FullSaver):
    """Its serializer keeps the first 1,000 characters of a text."""

    class Serde(JsonPlusSerializer):
        def dumps_typed(self, value):
            cut = everywhere(lambda each: each[:1000] if type(each) is str else each, value)
            return super().dumps_typed(cut)

    def __init__(self, directory):
        super().__init__(directory)
        self.serde = self.Serde()


@minimum("no-unexpected-error")
class NeedsAThreadInBefore(FullSaver):
    """Going back into a subgraph raises KeyError, as `before` then has only a checkpoint id."""

    def list(self, config, *, before=None, **options):
        if before and not before["configurable"]["thread_id"]:
            return iter(())
        return super().list(config, before=before, **options)


@minimum("no-unexpected-error")
class NeedsASource(FullSaver):
    """It has a column for the metadata's `source`, which a checkpoint need not have."""

    def put(self, config, checkpoint, metadata, new_versions):
        return super().put(
            config, checkpoint, metadata | {"source": metadata["source"]}, new_versions
        )


@minimum("metadata")
class IgnoresTheConfig(FullSaver):
    """It does not keep what the application put in the run's config."""

    def put(self, config, checkpoint, metadata, new_versions):
        own = {n: v for n, v in config["configurable"].items() if n.startswith(("thread", "check"))}
        return super().put({"configurable": own}, checkpoint, metadata, new_versions)


@minimum("metadata")
class ForgetsParents(FullSaver):
    """A subgraph's checkpoint loses its links to those of the graphs above."""

    def put(self, config, checkpoint, metadata, new_versions):
        if "parents" in metadata:
            metadata = metadata | {"parents": {}}
        return super().put(config, checkpoint, metadata, new_versions)
