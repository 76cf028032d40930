"""Goes through what was played, and says which properties it breaks."""

from collections.abc import Iterator, Sequence

from sessioncheck.core import agent_properties as properties
from sessioncheck.core.compare import Difference
from sessioncheck.core.conversations import NOTHING_TO_RESUME, STORE, Asked, Ending, Played
from sessioncheck.core.properties import OVERLAP_IS_NO_ERROR, RECONNECTS, Property, Violation
from sessioncheck.core.result import Result
from sessioncheck.core.steps import Trace, handle_of, raised
from sessioncheck.judges.agent import effects, history, story
from sessioncheck.judges.agent.sessions import Flaw, Likeness, Session
from sessioncheck.judges.agent.unbroken import Unbroken


def judge(steps: Trace, case: Sequence[Played], unbroken: Sequence[Sequence[Played]]) -> Result:
    return _Judge(steps, case, Unbroken(unbroken)).result()


class _Judge:
    def __init__(self, steps: Trace, case: Sequence[Played], unbroken: Unbroken) -> None:
        self._steps, self._case, self._unbroken = steps, case, unbroken
        self._sessions: dict[int, Session] = {}
        #: The workers whose store has failed since they started.
        self._failed_workers: set[str] = set()
        self._result = Result(steps=len(steps))

    def result(self) -> Result:
        result = self._result
        for place, played in enumerate(self._case):
            self._count(played)
            flaws = list(self._flaws(played, self._case[:place]))
            # One cause often breaks several properties at once, and the first says it best.
            grave = [flaw for flaw in flaws if flaw.property.level == "must"][:1]
            result.violations += [self._violation(flaw, played) for flaw in grave or flaws[:1]]
            if grave and grave[0].difference.kind != "changed":
                break
            if grave:  # what is only worded otherwise must not hide a loss that follows
                self._sessions[played.op["session"]].likeness = Likeness.LOOSE
        return result

    def _count(self, played: Played) -> None:
        result = self._result
        if "fault" in played.op or "dry_run" in played.op:
            result.calls = played.calls
        result.faults_fired += bool(played.struck)
        result.faults_seen += bool(played.struck)
        if played.alongside and handle_of(played.op) == "A":
            where = "one session" if played.alongside == played.op["session"] else "two sessions"
            result.situations[f"an overlap of {where}"] += 1
        if played.has_waited_for_approval:
            result.situations["an approval"] += 1
        if any(request.is_own for request in played.asked):
            result.situations["a request of the agent's own"] += 1

    def _flaws(self, played: Played, earlier: Sequence[Played]) -> Iterator[Flaw]:
        op = played.op
        if op["op"] == "restart":
            yield from self._raised(played)
            self._failed_workers.discard(handle_of(op))
            return
        session = self._sessions.setdefault(op["session"], Session(self._unbroken))
        if op["op"] == "send":
            session.begin(sum(each.op["op"] == "send" for each in earlier), played)
        elif session.turns:
            session.turns[-1].parts.append(played)
        if session.turns:
            session.take_in(played)
        owners = {p.op["message"]: p.op["session"] for p in self._case if "message" in p.op}
        own = {p.op.get("message", 0) for p in self._case if p.op.get("session") == op["session"]}
        yield from history.leaks(played, own, owners)
        yield from self._refused(session, played)
        yield from self._raised(played)
        if session.turns:
            yield from history.flaws(session, played)
            yield from self._unanswered(session, played)
            yield from effects.flaws(session, played)
            yield from effects.shared_keys(played, earlier)
            if any(turn.is_gone and turn.acted for turn in session.turns[-2:]):
                self._result.situations[NOTHING_TO_RESUME] += 1
        if played.ending is Ending.KILLED:
            self._failed_workers.discard(handle_of(op))
        elif played.struck and op["fault"]["call"].startswith(STORE):
            self._failed_workers.add(handle_of(op))

    def _refused(self, session: Session, played: Played) -> Iterator[Flaw]:
        for request in played.asked:
            if request.refusal:
                broken = properties.REQUESTS_ARE_VALID
                if played.alongside == played.op["session"]:
                    broken = properties.TURNS_MAY_OVERLAP
                found = Difference("", "a valid request", raised(request.refusal), "refused")
                usual = (
                    self._unbroken.prompt(session.turns[-1].number, 0) if session.turns else None
                )
                yield Flaw(broken, found, request, usual)

    def _raised(self, played: Played) -> Iterator[Flaw]:
        if played.ending is Ending.ENDLESS:
            actual = f"{len(played.asked)} requests to the model, and no end"
            yield Flaw(properties.TURNS_SUCCEED, Difference("", "a reply", actual, "endless"))
        elif played.ending is Ending.RAISED and (broken := self._broken_by_failing(played)):
            kind = played.error.partition(":")[0].partition(" ")[0]
            yield Flaw(broken, Difference("", "no error", raised(played.error), kind))

    def _unanswered(self, session: Session, played: Played) -> Iterator[Flaw]:
        turn = session.turns[-1]
        if played.ending is not Ending.RETURNED or turn.is_answered or "wait" in played.op:
            return
        # After a kill or a failure, `resume` may find that nothing of the turn was stored.
        if played.op["op"] == "resume" and (turn.was_killed or session.likeness is Likeness.LOOSE):
            return
        if broken := self._broken_by_failing(played):
            expected = self._unbroken.turn(turn.number).reply or "a reply"
            yield Flaw(broken, Difference("", expected, played.reply, "unanswered"))

    def _broken_by_failing(self, played: Played) -> Property | None:
        if played.struck or (played.alongside and played.alongside == played.op["session"]):
            return None  # a session that is busy may turn a second caller away
        if played.alongside:
            return OVERLAP_IS_NO_ERROR
        if handle_of(played.op) in self._failed_workers:
            return RECONNECTS
        return properties.TURNS_SUCCEED

    def _violation(self, flaw: Flaw, played: Played) -> Violation:
        so_far = [each for each in self._case if each.index <= played.index]
        broken = flaw.property
        has_two_workers = len({handle_of(each.op) for each in so_far}) > 1
        if has_two_workers and broken.level == "must" and not any(p.struck for p in so_far):
            broken = properties.WORKERS_AGREE
        return Violation(
            broken,
            self._steps[: played.index + 1],
            flaw.difference,
            story.notes(so_far),
            conversations=(_spelled(flaw.expected), _spelled(flaw.sent)) if flaw.sent else (),
        )


def _spelled(request: Asked | None) -> list[str]:
    return list(map(str, request.lines)) if request else []
