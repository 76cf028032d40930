"""Today's `segmentlog` takes over from the released one: tox -e upgrade. Needs the git history."""

import shlex
import subprocess
import sys

import pytest

from sessioncheck.plan import checks
from sessioncheck.search.run import Options, run_checks
from tests.hunting import bound, verdicts
from tests.manual.pages import ROOT
from tests.redis_server import running_redis

RELEASE = "08b3cc8"
#: The release's own `serve` offers only a store. Today's runs the release's pod and service too.
ITS_OWN_SERVE = ["env", "-u", "PYTHONPATH"]
TODAYS_SERVE = ["env", f"PYTHONPATH={ROOT / 'properties'}:{ROOT / 'model'}"]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The folder of programs of an environment in which the release is installed."""
    folder = tmp_path_factory.mktemp("release")
    source, programs = folder / "source.tar.gz", folder / "venv" / "bin"
    install = [
        *ITS_OWN_SERVE,
        programs / "pip",
        "install",
        "-q",
        f"sessioncheck[redis] @ {source.as_uri()}",
    ]
    for command in (
        ["git", "-C", ROOT, "archive", "--prefix=source/", "-o", source, RELEASE],
        [sys.executable, "-m", "venv", programs.parent],
        install,
    ):
        subprocess.run(command, check=True)
    where = [*TODAYS_SERVE, programs / "python", "-c", "import segmentlog as s; print(s.__file__)"]
    assert str(folder) in subprocess.check_output(where, text=True)
    return programs


def assert_takes_over(target, contract, serve):
    previous = f"exec:{shlex.join([*map(str, serve), 'serve', target])}"
    subject = bound(target, contract, previous=previous)
    report = run_checks(subject, checks.select("upgrade"), Options(seed=0, seconds=0))
    print(report.checks[0].reason)
    assert verdicts(report) == {"upgrade": "passed"}
    assert report.findings == []
    assert f"the previous {contract}" not in report.skipped


@pytest.mark.parametrize("backend", ["fs", "sqlite"])
@pytest.mark.parametrize("contract", ["segments", "pod", "service"])
def test_on_a_disk(released, contract, backend):
    assert_takes_over(backend, contract, [*TODAYS_SERVE, released / "sessioncheck"])


@pytest.mark.parametrize("contract", ["segments", "pod", "service"])
def test_on_redis(released, contract):
    with running_redis() as port:
        serve = [*TODAYS_SERVE, released / "sessioncheck"]
        assert_takes_over(f"redis://127.0.0.1:{port}", contract, serve)


def test_through_the_driver_of_the_release(released):
    assert_takes_over("fs", "segments", [*ITS_OWN_SERVE, released / "sessioncheck"])
