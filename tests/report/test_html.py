"""The page as a browser lays it out."""

import pytest

from sessioncheck.core.compare import ABSENT
from sessioncheck.core.waivers import Waiver
from sessioncheck.front.differential import replay
from sessioncheck.front.report.html import page
from sessioncheck.targets.backends import memory
from tests.differential import faulty

HOSTILE = '</title></pre></style><script>document.title="x"</script><img src="/leak">&amp;'
APPEND = {"op": "append", "session": "s01", "segment": "g01", "entry": {"kind": "turn_end"}}
READ = {"op": "read_all", "session": "s01", "segment": "g01"}


def check(name="sequential", status="passed", **fields):
    figures = {"cases": 1234, "steps": 56789, "seconds": 1.25, "reason": "", "situations": {}}
    return {"name": name, "status": status} | figures | fields


def violation(**fields):
    plain = {"property": "append-order", "level": "must", "check": "sequential", "target": "fs"}
    found = {"path": "result[0]", "expected": 1, "actual": ABSENT, "notes": [], "file": None}
    return plain | {"steps": [APPEND, READ]} | found | fields


def report(checks=(), violations=(), **fields):
    header = {"version": 1, "contract": "segments", "target": "fs", "seed": 7, "level": "must"}
    return header | {"checks": list(checks), "violations": list(violations)} | fields


RACE = violation(
    property="linearizable",
    steps=[
        {
            "op": "concurrently",
            "tasks": [{"handle": "A", "ops": [APPEND]}, {"handle": "P", "ops": [READ, READ]}],
            "schedule": [[2, 1]],
        }
    ],
    expected="x" * 5000 + "caf\u00e9",
    actual="x" * 5000 + "cafe\u0301",
    timeline=[
        {"task": task, "call": call}
        for task, call in [(0, "open"), (0, "write"), (1, "read"), (0, "fsync")]
    ],
    history=[
        {"task": 0, "op": APPEND, "outcome": {"ok": None}, "start": 0, "end": 3},
        {"task": 1, "op": READ, "outcome": {"error": "corrupt"}, "start": 1, "end": 2},
        {"task": 1, "op": READ, "outcome": {"ok": []}, "start": 4, "end": 5},
    ],
    lineage=[
        {"id": "g02", "parent": "g01", "how": "forked at turn 1"},
        {"id": "g01", "parent": None, "how": "created"},
        {"id": "g03", "parent": "g03", "how": "forked onto itself"},
    ],
)
HOSTILE_EVERYWHERE = violation(
    **dict.fromkeys(("property", "path", "file", "script", "waived", "sentence"), HOSTILE),
    steps=[{"op": HOSTILE, HOSTILE: HOSTILE}],
    notes=[HOSTILE, "\x1b[2J \u202e \ud800"],
    expected=HOSTILE,
)
EVERYTHING = report(
    [
        check(situations={"fork of a fork": 1000, HOSTILE: 1}),
        check("concurrency", "failed", reason=HOSTILE, situations={"fork of a fork": 200}),
    ],
    [RACE, violation(level="implied"), HOSTILE_EVERYWHERE],
    target=HOSTILE,
)


@pytest.fixture(scope="module")
def seen(browse):
    return browse(page(EVERYTHING))


def elements(seen, name, view="light"):
    return [element for element in seen[view]["elements"] if element["name"] == name]


def texts(seen, name):
    return [element["text"] for element in elements(seen, name)]


def test_stored_text_stays_text(seen):
    assert HOSTILE in seen["light"]["title"]
    assert elements(seen, "script") == elements(seen, "img") == []
    assert {HOSTILE, r"\x1b[2J \u202e \ud800"} <= set(texts(seen, "p.note"))


def test_nothing_is_fetched(seen):
    assert seen["requests"] == {"/", "/report"}


def test_each_finding_has_its_verdict(seen):
    assert texts(seen, "h3")[:3] == [
        "failed linearizable",
        "warning append-order",
        f"allowed {HOSTILE}",
    ]
    assert "fork of a fork1,200" in texts(seen, "li")


def test_values_that_look_alike_are_told_apart(seen):
    assert texts(seen, "mark")[:2] == [r"\u00e9", r"e\u0301"]
    assert "(nothing)" in texts(seen, "pre")


def test_overlapping_calls_stand_side_by_side(seen):
    write, during, after = (call["box"] for call in elements(seen, "div.call"))
    assert write["right"] <= during["left"] == after["left"]
    assert write["top"] < during["top"] < during["bottom"] < write["bottom"] <= after["top"]
    assert [turn.split() for turn in texts(seen, "td.running")] == [
        ["open", "write"],
        ["read"],
        ["fsync"],
    ]


def test_a_fork_hangs_below_its_parent(seen):
    boxes = {chip["text"]: chip["box"] for chip in elements(seen, "code.chip")}
    assert boxes["g01"]["top"] < boxes["g02"]["top"]
    assert boxes["g03"]["left"] == boxes["g01"]["left"] < boxes["g02"]["left"]


def test_it_fits_a_phone_and_follows_the_colour_scheme(seen):
    assert max(seen[view]["overflow"] for view in ("light", "phone")) <= 0
    light, dark = (elements(seen, "body", view)[0]["background"] for view in ("light", "dark"))
    assert int(dark[4:].split(",")[0]) < 64 < 192 < int(light[4:].split(",")[0])


@pytest.mark.parametrize(
    ("data", "headline"),
    [
        (report([check()]), "No violation"),
        (report([check()], [violation(waived="known")]), "No violation"),
        (report([check()], differences=[]), "No difference"),
        (report([check(), check(status="undecided")]), "No verdict"),
        (report([check(status="skipped")]), "Nothing was checked"),
        (report([check(status="failed")], [violation(), violation()]), "2 violations"),
        (
            report([check(status="failed")], [violation(level="should")], level="should"),
            "1 violation",
        ),
    ],
)
def test_the_headline_is_the_verdict(data, headline):
    assert f"<h1>{headline}</h1>" in page(data)


def test_a_replay_shows_each_difference_with_both_backends(browse):
    stores = [faulty.target(faulty.TrimsText, name) for name in ("trims", HOSTILE)]
    idle = Waiver("no need", path="state")
    seen = browse(page(replay([], [memory(), *stores], waivers=[idle]).as_json()))
    assert texts(seen, "h1") == ["1 difference"]
    assert texts(seen, "h3") == ["multi_turn"]
    assert texts(seen, "figcaption") == ["memory", f"trims, {HOSTILE}"]
    assert "session s1, event 1, at events[1].parts[0].text" in texts(seen, "p.quiet")
    assert "The waiver for state matched nothing." in texts(seen, "p")
    assert elements(seen, "script") == elements(seen, "img") == []
