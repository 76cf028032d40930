"""What checking a whole agent costs: python -m benchmarks.agent [TARGET]

It times the minimum, and compares the processor time of a case with that of its conversation
without the checker. The scripted model's share is in every figure.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from sessioncheck.provider import ScriptedModel, token, user_text
from sessioncheck.targets.loading import load

TARGET = "examples/agents/langgraph_agent.py:open_agent"
REPEATS = 20


def converse(factory):
    """Three turns, as in the commonest case. The second calls a tool."""
    with ScriptedModel(["pay"]) as model, tempfile.TemporaryDirectory() as directory:
        os.environ.update(model.environment())
        agent = factory(Path(directory), str(uuid.uuid4()), model.url, lambda what, key: None)
        for number, calls in enumerate([(), [["pay"]], ()], 1):
            agent.send(user_text(token(number), calls))


def processor_seconds(work, times=1):
    def used():
        both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(each.ru_utime + each.ru_stime for each in both)

    before = used()
    for _ in range(times):
        work()
    return (used() - before) / times


def run(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def main(target):
    factory = load(target).factory
    converse(factory)
    warm = processor_seconds(lambda: converse(factory), REPEATS)
    program = f"from benchmarks.agent import *; converse(load({target!r}).factory)"
    cold = processor_seconds(lambda: run("-c", program))
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = ["--contract", "agent", "--tools", "pay", "--time", "0", "--seed", "1"]
        options += ["--jobs", "2", "--save", folder, "--report", str(report)]
        started = time.monotonic()
        used = processor_seconds(lambda: run("-m", "sessioncheck", "check", target, *options))
        seconds = time.monotonic() - started
        cases = sum(check["cases"] for check in json.loads(report.read_text())["checks"])
    print(f"the minimum: {cases} cases in {seconds:.0f} s, with {used:.0f} s of processor time")
    print(f"a case, with its share of start-up and unbroken runs: {used / cases:.3f} s")
    print(f"its conversation alone, in a new process: {cold:.3f} s")
    print(f"its conversation alone, in a process that has had one: {warm:.3f} s")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else TARGET)
