"""What `file.ts:name` makes of a module, and of one that will not load."""

import json
import os
import subprocess
import sys

import pytest

from sessioncheck import contracts
from sessioncheck.core.errors import CannotCheck
from sessioncheck.targets.loading import load
from tests.hunting import bound, result_of, violated
from tests.language.scripts import ROOT
from tests.node.running import EXAMPLES, HERE, store

ADD = {"op": "add_items", "session": "s1", "items": [{"role": "user", "content": "a"}]}
GET, POP = ({"op": name, "session": "s1"} for name in ("get_items", "pop_item"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("export const open = (", r"SyntaxError: Unexpected end of input \(at .*store.mjs:1"),
        ('import "nowhere";', "Cannot find package 'nowhere' imported from .*store.mjs"),
        ('throw new RangeError("no key");', r"RangeError: no key \(at store.mjs:1"),
        ("export const other = () => {};", "function named 'open': it exports other$"),
        ("export const open = () => new Map();", r"no openai store: Map has no getItems\(\)"),
        ("export const open = () => {};", r"no openai store: undefined has no getItems\(\)"),
        ("process.exit(3);", "ended with status 3"),
    ],
)
def test_a_module_that_is_no_store_is_explained(tmp_path, source, message):
    (tmp_path / "store.mjs").write_text(source)
    with pytest.raises(CannotCheck, match=message):
        bound(f"{tmp_path}/store.mjs:open", "openai")


def test_a_factory_that_throws_is_quoted_with_its_cause():
    cause = r"no database \(at stores.mjs:\d+, in failsToOpen\); caused by TypeError: no host"
    with pytest.raises(CannotCheck, match=cause):
        store("failsToOpen")


def test_a_missing_file_export_or_node_is_one_line(monkeypatch, tmp_path):
    with pytest.raises(CannotCheck, match=r"^gone\.ts: no such file$"):
        load("gone.ts:open")
    with pytest.raises(CannotCheck, match=r"as in .*stores\.mjs:open$"):
        load(f"{HERE}/stores.mjs")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotCheck, match="needs Node 20 or later"):
        load(f"{HERE}/stores.mjs:queued")


def test_typescript_without_tsx_is_loaded_by_node_or_says_what_to_install(tmp_path):
    source = f'export {{ queued as open }} from "{HERE}/stores.mjs";\nconst n: number = 1;'
    (tmp_path / "store.mts").write_text(source)
    asked = ["node", "-p", "Boolean(process.features.typescript)"]
    if subprocess.run(asked, capture_output=True, text=True).stdout == "true\n":
        assert violated(bound(f"{tmp_path}/store.mts:open", "openai", volatile=True), [ADD]) == []
    else:
        with pytest.raises(CannotCheck, match="npm install --save-dev tsx"):
            bound(f"{tmp_path}/store.mts:open", "openai")


def test_libraries_load_in_their_order_even_if_only_tsx_can_load_one(tmp_path):
    files = {
        "package.json": '{"type": "module"}',
        "node_modules/loose/package.json": '{"type": "module", "exports": "./index.js"}',
        "node_modules/loose/index.js": 'export { key } from "./inner";',
        "node_modules/loose/inner.js": "export const key = process.env.SET_BY_THE_APP;",
        "node_modules/strict/index.js": "exports.key = process.env.SET_BY_THE_APP;",
        "settings.ts": 'export const key: string = (process.env.SET_BY_THE_APP = "set");',
        "first.ts": 'import { key } from "loose"; export const early = key;',
        "store.ts": f"""
            import {{ early }} from "./first";
            import {{ key }} from "./settings.js";
            import {{ key as late }} from "strict";
            import {{ queued }} from "{HERE}/stores.mjs";
            export const open = () => !early && late === key && queued();""",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "node_modules" / "tsx").symlink_to(ROOT / "node_modules" / "tsx")
    assert violated(bound(f"{tmp_path}/store.ts:open", "openai", volatile=True), [ADD, GET]) == []


def test_a_commonjs_module_is_a_target(tmp_path):
    source = f'const made = import("{HERE}/stores.mjs");'
    source += "Object.assign(exports, { open: async () => (await made).queued() });"
    (tmp_path / "store.js").write_text(source)
    assert violated(bound(f"{tmp_path}/store.js:open", "openai", volatile=True), [ADD, GET]) == []


@pytest.mark.parametrize(("name", "contract"), [("queued", "openai"), ("onlyAppends", "claude")])
def test_the_contract_is_found_from_the_methods(name, contract):
    target = load(f"{HERE}/stores.mjs:{name}", volatile=True)
    assert contracts.examine_as_whichever(target, 5).contract.name == contract


def test_a_method_that_is_missing_or_only_throws_is_skipped():
    lacks = store("onlyAppends", "claude").traits.lacks
    assert {"delete", "list_sessions", "list_subkeys", "list_session_summaries"} <= lacks.keys()


@pytest.mark.parametrize("name", ["chatty", "strictAboutItsLimit"])
def test_printing_and_an_undefined_limit_do_no_harm(name):
    assert violated(store(name), [ADD, GET, GET | {"limit": 1}, POP, POP]) == []


def test_an_error_that_would_end_node_is_a_finding():
    subject = store("throwsInTheBackground")
    [found] = result_of(subject, [ADD, POP]).violations
    assert "Node would exit: nobody awaits this" in found.difference.actual["exception"]


def test_a_promise_that_never_settles_is_a_hang():
    assert violated(store("neverAnswers"), [ADD, POP], timeout=1) == ["no-hang"]


def test_the_command_needs_no_python_framework(tmp_path):
    for package in ("langgraph", "langchain_core"):
        (tmp_path / f"{package}.py").write_text("raise ImportError('it is not installed')")
    step = {"op": "put_lossy", "value": {"$BigInt": "9007199254740993"}, "to": "write"}
    header = {"sessioncheck": 1, "contract": "langgraph"}
    (tmp_path / "t.jsonl").write_text(f"{json.dumps(header)}\n{json.dumps(step)}\n")
    command = [sys.executable, "-m", "sessioncheck", "replay", "t.jsonl", "--volatile"]
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    ran = subprocess.run(
        [*command, "--target", f"{EXAMPLES}/savers.ts:memory"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, ran.stderr) == (1, "")
    assert "FAILED lossy-values" in ran.stdout


def test_a_suite_takes_a_module(pytester):
    target = f"{ROOT}/tests/node/stores.mjs:racesAcrossATurn"
    pytester.makepyfile(
        f"import sessioncheck\nTestIt = sessioncheck.suite({target!r}, contract='openai', "
        "volatile=True, checks='concurrency', work=0)"
    )
    ran = pytester.runpytest_subprocess("-k", "concurrency")
    ran.stdout.fnmatch_lines(["*linearizable*", "*node *linearizable-*.mjs"])
