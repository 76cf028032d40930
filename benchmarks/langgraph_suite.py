"""How many of the blind broken savers LangGraph's own conformance suite catches.

pip install langgraph langgraph-checkpoint-conformance==0.0.2
python -m benchmarks.langgraph_suite
"""

import asyncio
import tempfile
from pathlib import Path

from langgraph.checkpoint.conformance import checkpointer_test, validate

from tests.broken.catalogue import subjects
from tests.correct.langgraph.blobs import BlobSaver
from tests.correct.langgraph.files import FileSaver
from tests.correct.langgraph.whole import WholeSaver

#: Unlike the others, the savers of this module were written with the generators in view.
NOT_BLIND = "tests.broken.langgraph.memory"


class AsyncHalf:
    """The suite calls only async methods, which a sync saver lacks."""

    async def aput(self, *arguments):
        return self.put(*arguments)

    async def aput_writes(self, *arguments, **keywords):
        return self.put_writes(*arguments, **keywords)

    async def aget_tuple(self, config):
        return self.get_tuple(config)

    async def alist(self, config, **keywords):
        for found in self.list(config, **keywords):
            yield found

    async def adelete_thread(self, thread_id):
        return self.delete_thread(thread_id)


def failures_of(saver: type) -> int:
    if issubclass(saver, WholeSaver):
        saver = type(saver.__name__, (AsyncHalf, saver), {})

    @checkpointer_test(name=saver.__name__)
    async def opened():
        with tempfile.TemporaryDirectory() as directory:
            yield saver(Path(directory))

    return sum(result.tests_failed for result in asyncio.run(validate(opened)).results.values())


if __name__ == "__main__":
    for correct in (BlobSaver, FileSaver, WholeSaver):
        if failures_of(correct):
            raise SystemExit(f"the suite flags {correct.__name__}, which is correct")
    savers = [subject.target.factory for subject in subjects("langgraph")]
    blind = [saver for saver in savers if saver.__module__ != NOT_BLIND]
    caught = [saver.__name__ for saver in blind if failures_of(saver)]
    print(f"caught {len(caught)} of {len(blind)}: {', '.join(caught)}")
