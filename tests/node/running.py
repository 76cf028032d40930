import functools
import subprocess

from tests.hunting import bound
from tests.language.scripts import ROOT

HERE, EXAMPLES = ROOT / "tests" / "node", ROOT / "examples" / "typescript"


@functools.cache
def store(name, contract="openai", volatile=True):
    return bound(f"{HERE}/stores.mjs:{name}", contract, volatile=volatile)


def run_script(script, *arguments):
    """A finding's script, with Node alone."""
    command = ["node", "--input-type=module", "-", *arguments]
    return subprocess.run(command, input=script, cwd=ROOT, capture_output=True, text=True)


def fails_only_on(script, broken, correct):
    """Whether the script fails an assertion, and passes with the other export in its place."""
    ran, cured = run_script(script), run_script(script.replace(f'"{broken}"', f'"{correct}"'))
    assert "AssertionError" in ran.stderr, ran.stderr + script
    assert cured.returncode == 0, cured.stderr + script
    return True
