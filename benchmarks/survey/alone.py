"""Shows bugs with the store alone, in an interpreter that never imports sessioncheck.

The arguments are the store's factory, its server's URL or "", and the things to run: the paths of
findings' scripts, and the names of confirmations. It prints how each one ended, as JSON.
"""

import asyncio
import contextlib
import inspect
import json
import multiprocessing
import os
import pkgutil
import runpy
import sys
import tempfile
from pathlib import Path

from benchmarks.survey.confirmations.bench import Bench

SECONDS_EACH = 60


def _run(job, factory, url):
    if job.endswith(".py"):
        sys.argv = [job, url]
        runpy.run_path(job, run_name="__main__")
        return
    confirmation = pkgutil.resolve_name(f"benchmarks.survey.confirmations.{job}")

    async def confirm(directory):
        async with contextlib.AsyncExitStack() as stack:
            await confirmation(Bench(factory, Path(directory), url, stack))

    if not inspect.iscoroutinefunction(confirmation):
        raise TypeError(f"{job} must be async")
    with tempfile.TemporaryDirectory() as directory:
        asyncio.run(confirm(directory))


def _report(job, factory, url, pipe):
    ending = []
    try:
        _run(job, factory, url)
    except Exception as error:
        ending = [type(error).__name__, str(error)[:300]]
    pipe.send(["ImportedTheChecker", ""] if "sessioncheck" in sys.modules else ending)
    os._exit(0)  # a store that a script left open may have threads that never end


def _ending(job, factory, url):
    """The type and text of what the job raised, or []. A fork spares it the framework's import."""
    receiving, sending = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork")
    process = fork.Process(target=_report, args=(job, factory, url, sending))
    process.start()
    ending = receiving.recv() if receiving.poll(SECONDS_EACH) else ["NoAnswer", ""]
    process.kill()
    process.join()
    return ending


if __name__ == "__main__":
    target, url, *jobs = sys.argv[1:]
    factory = pkgutil.resolve_name(target)
    print(json.dumps({job: _ending(job, factory, url) for job in jobs}))
