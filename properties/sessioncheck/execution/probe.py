"""A first look at the target, to learn which checks apply to it."""

import contextlib

from sessioncheck.compare import same
from sessioncheck.contract import Traits
from sessioncheck.errors import CannotCheck, describe
from sessioncheck.execution import awaits, interpose
from sessioncheck.execution.bench import Bench
from sessioncheck.execution.handles import HandleFailed, RemoteHandle
from sessioncheck.execution.recorder import Recorder, read_tree


def try_opening(bench: Bench) -> str | None:
    """Why the target will not open, if it will not."""
    with bench.place() as place:
        try:
            adapter = bench.contract.open(place)
        except CannotCheck as error:
            return str(error)
        except Exception as error:
            return f"{bench.contract.target.name} will not open: {describe(error)}"
        with contextlib.suppress(Exception):  # a finding, which the checks will make
            adapter.close()
    return None


def find_traits(bench: Bench) -> Traits:
    contract, volatile = bench.contract, bench.contract.target.volatile
    write, read = contract.sample
    driver = contract.target.handshake
    bench.processes.get("P")
    interpose.install(bench.scratch)
    with bench.place() as place:
        recorder = interpose.watch.recorder = Recorder(str(place.directory), bench.temporary)
        adapter = contract.open(place)
        awaited = awaits.calls_awaited()
        adapter.perform(write)
        answer = adapter.perform(read)
        is_async = awaits.calls_awaited() > awaited
        lacks = adapter.lacks()
        with contextlib.suppress(Exception):
            adapter.close()
        interpose.watch.recorder = None
        on_disk = any(content for _, content in read_tree(str(place.directory)))
        transparent = on_disk and recorder.unaccounted() is None
        details = adapter.details()
        # Data in files is shared by processes, and a store that fails at that has a bug.
        may_span = contract.spans_processes and not volatile and driver is None
        processes = on_disk and may_span
        if not on_disk and may_span:
            with contextlib.suppress(HandleFailed):
                other = RemoteHandle(bench.processes, "P", place, None)
                processes = same(answer, other.perform(read).outcome)
                other.close()
    return Traits(
        volatile=volatile,
        processes=processes,
        transparent=transparent and not volatile,
        details=details,
        awaits=is_async and driver is None,
        lacks={**lacks, **(driver or {}).get("lacks", {})},
        driver=driver,
        on_disk=on_disk and not volatile,
    )
