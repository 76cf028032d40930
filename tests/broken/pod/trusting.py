"""Pods that mishandle what the application's own code does."""

from segmentlog.pod import Pod
from segmentlog.pod.outcomes import application_code
from segmentlog.pod.run import Run
from segmentlog.pod.toolbox import Toolbox
from tests.broken.pod.parts import broken_pod


@broken_pod("tools-overlap")
class RunsToolsInTurn(Toolbox):
    """The calls of one response run one after another."""

    def _run_all(self, calls):
        return list(map(self._run, calls))


@broken_pod("callbacks-steer")
class ForgetsEarlyCancel(Run):
    """Each request starts with a clean slate, so a `cancel` just before it is lost."""

    def _request(self):
        self.cancel_reason = None
        return super()._request()


@broken_pod("wrong-answers")
class TrustsTheModel(Run):
    """Logs whatever the model gives, even a message from the user."""

    def _stream(self, request):
        with application_code():
            yield from self.setup.model(request)


@broken_pod("bad-arguments")
class ClampsTheBudget(Pod):
    """Takes a negative `retain` for 0, and so compacts everything away."""

    def compact(self, retain=None):
        return super().compact(0 if isinstance(retain, int) and retain < 0 else retain)
