"""Agents in TypeScript: kills, effects and the guard on sockets."""

import functools

import pytest

from sessioncheck import contracts
from sessioncheck.core.errors import CannotCheck
from sessioncheck.derive.conversations import RESTART, resume, send
from sessioncheck.engine.worker import Worker
from sessioncheck.plan.checks import AGENT_CHECKS
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load, served
from sessioncheck.targets.node.target import DRIVER
from tests.node.running import EXAMPLES, run_script

PAY = [["pay"]]


def examined(target):
    return contracts.examine(contracts.find("agent"), target, 20)


def example(name):
    return load(f"{EXAMPLES}/{name}", tools="pay", is_agent=True)


@functools.cache
def vercel(name):
    return examined(example(f"vercel_agent.ts:{name}"))


def struck(call, error, nth=1):
    return send(1, PAY) | {"fault": {"call": call, "nth": nth, "error": error}}


def musts(result):
    assert result.faults_fired == 1
    return [found.property.name for found in result.violations if found.property.level == "must"]


def test_a_kill_in_the_store_breaks_only_the_agent_that_saves_in_place():
    steps = [struck("store.write", "kill-midway"), send(2)]
    for name, broken in (("savingInPlace", ["turns-succeed"]), ("open", [])):
        with Worker(vercel(name), 20) as worker:
            assert musts(worker.run(steps)) == broken


def test_an_effect_can_fail_or_be_the_place_of_a_kill():
    with Worker(vercel("open"), 20) as worker:
        assert musts(worker.run([struck("effect", "refused"), send(2)])) == []
        [warning] = worker.run([struck("effect", "kill-after"), send(2)]).violations
    assert warning.property.name == "effect-leaves-a-trace"
    assert any("vercel_agent.ts:" in note for note in warning.notes)


def test_langgraph_goes_on_after_a_kill_at_a_request_to_its_server():
    with (
        served(example("langgraph_agent.ts:open"), "postgres") as target,
        Worker(examined(target), 20) as worker,
    ):
        requests = worker.run([send(1, PAY) | {"dry_run": True}]).calls.count("store.request")
        kill = struck("store.request", "kill-before", requests - 1)
        assert musts(worker.run([kill, resume(), RESTART, send(2)])) == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("export const open = (", "will not open: SyntaxError"),
        ("export const open = () => ({});", r"is no agent: return an object with send\(text\)"),
    ],
)
def test_a_module_that_is_no_agent_is_explained(tmp_path, source, message):
    (tmp_path / "app.mjs").write_text(source)
    with pytest.raises(CannotCheck, match=message):
        examined(load(f"{tmp_path}/app.mjs:open", is_agent=True))


def test_an_uncaught_exception_fails_its_turn_and_the_next_has_a_new_process(tmp_path):
    (tmp_path / "app.mjs").write_text("""
        export const open = ({ modelUrl }) => async (content) => {
          if (content.includes("ask77zq")) void Promise.reject(new RangeError("not awaited"));
          const body = JSON.stringify({ model: "any", messages: [{ role: "user", content }] });
          const reply = await fetch(`${modelUrl}/chat/completions`, { method: "POST", body });
          return (await reply.json()).choices[0].message.content;
        };""")
    with Worker(examined(load(f"{tmp_path}/app.mjs:open", is_agent=True)), 20) as worker:
        [found] = worker.run([send(77), send(2)]).violations
    assert len(found.steps) == 1
    assert "RangeError: not awaited" in found.difference.actual["exception"]


def test_a_client_that_sleeps_after_an_error_has_not_hung(tmp_path):
    (tmp_path / "app.mjs").write_text("""
        export const open = ({ modelUrl }) => async function send(content) {
          const body = JSON.stringify({ model: "any", messages: [{ role: "user", content }] });
          const reply = await fetch(`${modelUrl}/chat/completions`, { method: "POST", body });
          if (reply.ok) return (await reply.json()).choices[0].message.content;
          await new Promise((resolve) => setTimeout(resolve, 4000));
          return send(content);
        };""")
    fault = {"call": "model", "nth": 1, "error": "error-once"}
    with Worker(examined(load(f"{tmp_path}/app.mjs:open", is_agent=True)), 2) as worker:
        assert musts(worker.run([send(1) | {"fault": fault}])) == []


def test_an_agent_reaches_a_server_only_by_a_name_of_loopback():
    """Both names lead to the script's own server, so a guard that failed would reach no other."""
    ran = run_script(f"""
        import http from "node:http";
        import {{ confine }} from "{DRIVER}/agent.mjs";
        const server = http.createServer((_, reply) => reply.end()).listen(0, "127.0.0.1");
        await new Promise((resolve) => server.on("listening", resolve));
        const lookup = (_, __, found) => found(null, [{{ address: "127.0.0.1", family: 4 }}]);
        confine();
        for (const host of ["localhost", "model.invalid"]) {{
          const options = {{ host, port: server.address().port, lookup, autoSelectFamily: true }};
          const ended = new Promise((resolve) => http.get(options, resolve).on("error", resolve));
          console.log((await ended).statusCode ?? (await ended).message);
        }}
        process.exit();
    """)
    assert ran.stdout == "200\nsessioncheck lets an agent reach only loopback, not model.invalid\n"


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "server", "status"),
    [
        ("vercel_agent.ts:open", None, 0),
        ("langgraph_agent.ts:open", "postgres", 0),
        ("langgraph_agent.ts:asItComes", "postgres", 1),
    ],
)
def test_an_example_gets_its_verdict(name, server, status):
    with served(example(name), server) as target:
        report = run_checks(examined(target), AGENT_CHECKS, Options(seed=1, work=0, jobs=2))
    assert report.exit_status == status
