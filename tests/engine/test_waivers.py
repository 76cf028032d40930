import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from segmentlog import FsStore
from sessioncheck.core import waiver_files
from sessioncheck.core.errors import CannotCheck
from sessioncheck.engine.worker import Worker
from sessioncheck.targets.loading import load
from tests.broken.catalogue import subjects
from tests.correct.openai import MemorySession
from tests.engine.samples import APPEND, REWIND
from tests.hunting import at_minimums, bound

QUICK = "--time 0 --seed 1"
STAMP = {"path": "result[*].stamp", "reason": "the server adds it"}


class Stamps(MemorySession):
    async def get_items(self, limit=None):
        return [{"stamp": 1} | item for item in await super().get_items(limit)]


class StampsAndShouts(Stamps):
    async def get_items(self, limit=None):
        return [item | {"zone": "UTC"} for item in await super().get_items(limit)]


def checked(store, *allowed):
    target = load(store, waivers=waiver_files.parse(allowed, "test"))
    return at_minimums(target, "openai", only=["exhaustive"])


def test_an_allowed_path_passes_and_is_still_listed():
    report = checked(Stamps, STAMP)
    assert report.exit_status == 0
    assert {finding.waiver.reason for finding in report.findings} == {STAMP["reason"]}
    assert checked(Stamps).exit_status == 1


def test_an_allowed_path_is_allowed_in_a_race_too():
    target = load(Stamps, waivers=waiver_files.parse([STAMP], "test"))
    assert at_minimums(target, "openai", only=["concurrency"]).exit_status == 0


def test_an_allowed_path_hides_no_other():
    report = checked(StampsAndShouts, STAMP)
    assert report.exit_status == 1
    assert {finding.violation.difference.path for finding in report.findings} == {"result[0].zone"}


def test_an_allowed_path_hides_no_loss_in_a_crash():
    class Restamps(FsStore):
        def truncate(self, session, segment, count):
            super().truncate(session, segment, count)
            kept = super().read_all(session, segment)
            self.create_segment(session, segment, [])
            self.create_segment(session, segment, kept)

        def read_all(self, session, segment):
            return [replace(entry, ts=7) for entry in super().read_all(session, segment)]

    allowed = waiver_files.parse([{"path": "result[*].ts", "reason": "the server sets it"}], "test")
    steps = [APPEND, APPEND, REWIND[1] | {"count": 1, "crash": "kill"}]
    with Worker(bound(load(Restamps, waivers=allowed)), 5) as worker:
        [violation] = worker.run(steps).violations
    assert (violation.property.name, violation.difference.path) == ("survives-kill", "result[0]")


def test_the_command_lists_what_it_allowed_and_what_matched_nothing(command):
    allowed = [{"property": "truncate-*", "reason": "known"}, {"property": "gone", "reason": "old"}]
    (command.folder / "allow.json").write_text(json.dumps(allowed), encoding="utf-8-sig")
    ran = command(f"check my.py:KeepsOneMore --checks exhaustive {QUICK} --allow allow.json")
    assert ran.returncode == 0
    assert "Allowed truncate-*: known" in ran.stdout
    assert "The waiver for gone matched nothing." in ran.stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[", "allow.json:1: not JSON"),
        (b'{"property": "a"}', "waivers are a list"),
        (b'[{"property": "a"}]', 'needs a "reason"'),
        (b'[{"reason": "a"}]', 'a "property" or a "path"'),
        (b'[{"path": "a", "reason": " "}]', "needs some text"),
        (b'[{"paht": "a", "reason": "b"}]', "unknown field 'paht'"),
        (b'[{"path": "a", "reason": "caf\xe9"}]', "legacy code page"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, cause):
    (tmp_path / "allow.json").write_bytes(content)
    with pytest.raises(CannotCheck, match=cause):
        waiver_files.load(tmp_path / "allow.json")


def test_a_replay_fails_at_the_level_of_the_run_that_saved_the_trace(command):
    store = "import sys; sys.path.append({!r})\nfrom tests.broken.openai.history import {} as Store"
    [weak, *_] = [s for s in subjects("openai") if s.property == "limit-zero"]
    (command.folder / "weak.py").write_text(store.format(str(Path(__file__).parents[2]), weak.name))
    check = f"check weak.py:Store --contract openai --checks sequential {QUICK} --volatile"
    replay = "replay counterexamples --target weak.py:Store --volatile"
    assert [command(line).returncode for line in (check, replay)] == [0, 0]
    assert [command(line).returncode for line in (f"{check} --level should -x", replay)] == [1, 1]
