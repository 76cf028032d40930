"""A first conversation with an agent, to learn what it can do and which checks apply to it."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from sessioncheck.core.conversations import STORE, STORE_REQUEST, AgentTraits, Ending, Played
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.traits import Traits
from sessioncheck.derive.conversations import long_conversation, send
from sessioncheck.engine import starting
from sessioncheck.engine.agent import AgentSubject
from sessioncheck.engine.importable import is_installed
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.worker import Worker, WorkerLost
from sessioncheck.provider.tokens import number_of, token
from sessioncheck.runner.agent.conversation import Conversation
from sessioncheck.runner.agent.host import Findings
from sessioncheck.runner.agent.process import Died
from sessioncheck.runner.workspace import Workspace
from sessioncheck.spec.contract import Contract
from sessioncheck.targets import model_address
from sessioncheck.targets.target import Target
from sessioncheck.world import warmth

_OPENING_TIMEOUTS = 6  # a first turn may import a whole framework


class _Look(NamedTuple):
    agent: AgentTraits
    offered: list[str]
    loaded: warmth.Loaded


def examine(contract: Contract, target: Target, timeout: float) -> Subject:
    """Raises `CannotCheck`."""
    if target.introduce or target.volatile or target.limits:
        raise CannotCheck(
            "an agent is a factory and no driver, and takes no --volatile or --limits"
        )
    if target.server:
        target.server.check()
    subject = AgentSubject(contract, target, Traits(agent=AgentTraits(tools=target.tools)))
    with Worker(subject, timeout * _OPENING_TIMEOUTS) as worker:
        try:
            agent, offered, loaded = worker.ask(_first_turn)
        except WorkerLost:
            cause = starting.lost_threads(subject) or "--timeout allows more"
            raise CannotCheck(f"the first turn of {target.name} hangs: {cause}") from None
    _warm_up(loaded)
    lacks = {
        f"the tool {name}": "the agent offers it, and --tools does not name it"
        for name in offered
        if name not in target.tools
    }
    if not agent.resumes:
        lacks["resume"] = "the agent has no resume()"
    # A hang from here on is a finding, which the checks will make.
    with Worker(subject, timeout * _OPENING_TIMEOUTS) as worker, contextlib.suppress(WorkerLost):
        agent = worker.ask(_with_its_store, agent)
        agent, loaded = worker.ask(_with_its_habits, agent)
        _warm_up(loaded)
    if not agent.remembers:
        lacks["lost turns"] = "even with no fault, the second turn shows nothing of the first"
    if agent.files_unseen_because and not agent.wired:
        lacks["faults in the store"] = agent.files_unseen_because
    return AgentSubject(contract, target, Traits(agent=agent, lacks=lacks))


def _warm_up(loaded: warmth.Loaded) -> None:
    """The user's own modules are left out, since importing one may open a store."""
    libraries = [name for name, file in loaded.modules.items() if is_installed(file)]
    with model_address.while_importing():
        warmth.import_all(libraries)
        warmth.build(loaded.models)


@contextlib.contextmanager
def _conversation(workspace: Workspace, *, sees_files: bool = False) -> Iterator[Conversation]:
    with (
        workspace.new_directory() as directory,
        Conversation(workspace.store.target, directory, sees_files=sees_files) as conversation,
    ):
        yield conversation


def _first_turn(subject: Subject, workspace: Workspace) -> _Look:
    target = subject.target
    with _conversation(workspace) as conversation:
        conversation.play(0, send(1))
        found: Findings = conversation.process("A").ask("findings")
    [played], model = conversation.played, conversation.model
    if not model.requests:
        raise CannotCheck(_why_no_request(target, played, found, model.unserved))
    offered = sorted({tool.name for request in model.requests for tool in request.tools})
    for name in target.tools:
        if name not in offered:
            choices = f"it offers {', '.join(offered)}" if offered else "it offers none"
            raise CannotCheck(f"{target.name} offers the model no tool {name!r}: {choices}")
    if not any(token(1) in prompt.tokens for prompt in played.prompts):
        cause = played.error or "no request to the model puts the text to it as the user's"
        raise CannotCheck(f"the first turn of {target.name} is no turn of a conversation: {cause}")
    if played.ending is Ending.RETURNED and played.reply is None:
        raise CannotCheck(f"send() of {target.name} gave None: it must give the reply's text")
    first = model.requests[0]
    agent = AgentTraits(
        tools=target.tools,
        dialect=None if any(r.own or r.structured for r in model.requests) else first.dialect,
        streams=first.streamed,
        schemas={tool.name: tool.schema for tool in first.tools if tool.name in target.tools},
        resumes=found.resumes,
        is_async=found.is_async,
        files_unseen_because="its first turns hang",
    )
    return _Look(agent, offered, found.loaded)


def _why_no_request(target: Target, played: Played, found: Findings, unserved: list[str]) -> str:
    causes = [f"it tried to reach {host}, and was stopped" for host in found.refused_hosts[:1]]
    causes += [f"it asked for {what}, which is not served" for what in unserved[:1]]
    causes.append(f"it raised {played.error}" if played.error else f"it gave {played.reply!r:.80}")
    return (
        f"the first turn of {target.name} sent the scripted model no request: {'; '.join(causes)}. "
        "The agent's client must use `model_url`, or the base URL in its usual variable"
    )


def _with_its_store(subject: Subject, workspace: Workspace, agent: AgentTraits) -> AgentTraits:
    with _conversation(workspace) as conversation:
        problem = "the agent ends under a tracer"
        with contextlib.suppress(Died):
            problem = conversation.process("A").ask("start_tracer")
    with _conversation(workspace, sees_files=not problem) as conversation:
        conversation.play(0, send(1) | {"dry_run": True})
    calls = conversation.played[0].calls
    unseen = None
    if problem:
        unseen = f"the agent's system calls cannot be traced: {problem}"
    elif f"{STORE}write" not in calls:
        unseen = "a turn writes nothing in the directory that the factory is given"
    return attrs.evolve(agent, files_unseen_because=unseen, wired=STORE_REQUEST in calls)


def _with_its_habits(
    subject: Subject, workspace: Workspace, agent: AgentTraits
) -> tuple[AgentTraits, warmth.Loaded]:
    """Which tools wait for an approval, and when a window or a summary starts."""
    with _conversation(workspace) as conversation:
        for index, tool in enumerate(agent.tools):
            conversation.play(index, send(index + 1, [[tool]]))
    waited = (played.has_waited_for_approval for played in conversation.played)
    approved = [tool for tool, waits in zip(agent.tools, waited, strict=True) if waits]
    if approved and not agent.resumes:
        raise CannotCheck(
            f"send() of {subject.target.name} gave None for a call of {approved[0]}, which means "
            "that it waits for an approval, but it has no resume()"
        )
    compacts_at = None
    with _conversation(workspace) as conversation:
        for index, step in enumerate(long_conversation(agent.tools)):
            workspace.heartbeat.at_step(index)
            conversation.play(index, step)
            if index and _lacks_the_first_text(played := conversation.played[-1]):
                # With no request for a summary in this turn, the last one may have done the work.
                compacts_at = index if any(each.is_own for each in played.asked) else index - 1
                break
        found: Findings = conversation.process("A").ask("findings")
    second = conversation.played[1].prompts
    remembers = not second or any(1 in map(number_of, prompt.tokens) for prompt in second)
    agent = attrs.evolve(agent, approved=approved, compacts_at=compacts_at, remembers=remembers)
    return agent, found.loaded


def _lacks_the_first_text(played: Played) -> bool:
    return any(
        not any(token(1) in line.tokens and not line.is_digest for line in prompt.lines)
        for prompt in played.prompts
    )
