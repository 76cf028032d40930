"""The disks that a crash can leave, and what the `crash` check makes of them."""

import functools
import io

import pytest

from segmentlog import FsStore
from sessioncheck.world.crashes import after_kill, after_power_cut
from sessioncheck.world.disk import ROOT, Name, Resize, Sync, Write
from tests.correct.plain import PlainStore
from tests.engine.samples import READ
from tests.hunting import at_minimums, bound, result_of, verdicts

OLD = [Name(ROOT, "log", 1), Write(1, 0, b"old"), Sync(None)]
DRAFT = [Name(ROOT, "draft", 2), Write(2, 0, b"ab")]
RENAME = Name(ROOT, "log", 2, leaving=(ROOT, "draft"))


def logs(crash, changes, *, finished=False):
    """What the file `log` can hold, or None if it can be missing."""
    start = len(OLD) + finished * len(changes)
    return {dict(tree).get("log") for _, tree in crash([*OLD, *changes], start)}


def test_a_kill_leaves_any_prefix_of_the_calls_with_the_last_write_torn():
    assert logs(after_kill, [Resize(1, 0), Write(1, 0, b"ab")]) == {b"old", b"", b"a", b"ab"}
    assert logs(after_kill, [*DRAFT, RENAME]) == {b"old", b"ab"}


def test_a_kill_loses_nothing_that_was_written():
    assert logs(after_kill, [Write(1, 3, b"ab")], finished=True) == {b"oldab"}


def test_a_write_is_also_torn_inside_a_character_and_just_before_its_line_feed():
    line = "\u20ac and more text\n".encode()
    assert {b"old" + line[:1], b"old" + line[:-1]} <= logs(after_kill, [Write(1, 3, line)])


@pytest.mark.parametrize(
    ("changes", "possible"),
    [
        ([Write(1, 3, b"ab")], {b"old", b"olda", b"oldab", b"old\0\0", b"olda\0"}),
        ([Write(1, 3, b"ab"), Sync(1)], {b"oldab"}),
        ([Write(1, 0, b"ab")], {b"old", b"ald", b"abd"}),
        ([Resize(1, 1), Sync(ROOT)], {b"old", b"o"}),
        ([Name(ROOT, "log", None)], {b"old", None}),
        ([*DRAFT, RENAME, Sync(ROOT)], {b"", b"a", b"ab", b"\0\0", b"a\0"}),
        ([*DRAFT, Sync(2), RENAME], {b"old", b"ab"}),
        ([*DRAFT, Sync(2), RENAME, Sync(ROOT)], {b"ab"}),
    ],
    ids=[
        *("append", "synced append", "overwrite", "truncate", "unlink"),
        *("rename of unsynced bytes", "unsynced rename", "safe replacement"),
    ],
)
def test_a_power_cut_can_undo_what_was_not_synced(changes, possible):
    assert logs(after_power_cut, changes, finished=True) == possible


def test_without_syncing_a_store_survives_a_kill_but_not_a_power_cut():
    report = at_minimums(functools.partial(FsStore, sync=False), only=["crash"])
    assert {finding.violation.property.name for finding in report.findings} == {
        "survives-power-cut"
    }
    situations = report.checks[0].situations
    assert situations["crash state: kill"] and situations["real SIGKILL"]


class CutsOffAnUnendedLine(PlainStore):
    def mend_tail(self, path):
        content = path.read_bytes()
        self.replace(path, content[: content.rfind(b"\n") + 1])


class GluesOntoAnUnendedLine(PlainStore):
    def mend_tail(self, path):
        pass


class StartsAfreshAfterAnUnendedLine(PlainStore):
    def mend_tail(self, path):
        if not path.read_bytes().endswith(b"\n"):
            self.replace(path, b"")


@pytest.mark.parametrize("crash", ["kill", "power-cut"])
@pytest.mark.parametrize(
    ("store", "is_correct"),
    [
        (FsStore, True),
        (PlainStore, True),
        (CutsOffAnUnendedLine, True),
        (GluesOntoAnUnendedLine, False),
        (StartsAfreshAfterAnUnendedLine, False),
    ],
)
def test_a_trace_record_that_lost_its_line_feed_may_be_kept_or_dropped(store, is_correct, crash):
    record = {"ts": 1, "turn": 1, "kind": "lifecycle", "label": "a"}
    first, second = (READ | {"op": "append_trace", "record": record | {"ts": n}} for n in (1, 2))
    result = result_of(bound(store), [first, second | {"crash": crash}])
    broken = {violation.property.name for violation in result.violations}
    assert broken == (set() if is_correct else {f"survives-{crash}"})


class WritesUnseen(PlainStore):
    """Writes past `open()` and `os`, as an extension module would."""

    unseen_modes = ("ab", "wb")

    def write(self, path, mode, content):
        if mode not in self.unseen_modes:
            return super().write(path, mode, content)
        with io.FileIO(path, mode) as file:
            file.write(content)
            self.sync_file(file)


class RewritesUnseen(WritesUnseen):
    unseen_modes = ("wb",)


def test_writes_that_python_does_not_make_are_traced():
    report = at_minimums(WritesUnseen, only=["crash"])
    assert verdicts(report) == {"crash": "passed"}


def test_a_store_whose_writes_are_not_all_seen_never_passes():
    report = at_minimums(RewritesUnseen, only=["crash"])
    assert verdicts(report)["crash"].startswith("undecided")
    assert "account for" in report.checks[0].reason
    assert (report.exit_status, report.findings) == (2, [])


def test_a_database_keeps_any_of_its_unsynced_sectors_and_each_whole():
    page = [Name(ROOT, "log", 1), Write(1, 0, bytes(2048)), Sync(None)]
    changes = [*page, Write(1, 0, b"\0" + b"a" * 2047)]
    left = [dict(tree)["log"] for _, tree in after_power_cut(changes, len(changes))]
    sectors = [[set(log[at + 1 : at + 512]) for at in range(0, 2048, 512)] for log in left]
    assert all(len(sector) == 1 for each in sectors for sector in each)
    assert [{0}, {97}, {97}, {97}] in sectors and [{97}, {97}, {0}, {97}] in sectors
