"""Pods that get hooks or tool calls wrong."""

from types import MappingProxyType

from segmentlog import entries
from segmentlog.pod.interceptor import Interceptor
from segmentlog.pod.run import Run
from segmentlog.pod.toolbox import Toolbox
from tests.broken.pod.parts import broken_pod, set_live


@broken_pod("calls-answered", tags=["shipped"])
class ForgetsCallsOnRestore(Run):
    """Closes unanswered calls only if this pod has seen the run that made them."""

    def close_interrupted_run(self):
        if self.interceptor.submissions:
            super().close_interrupted_run()


@broken_pod("calls-answered", tags=["shipped"])
class ClosesCallsLiveOnly(Run):
    """The results that close unanswered calls reach live history but not the log."""

    def close_call(self, result):
        set_live(self.journal, entries.ToolResultEntry(0, result))


@broken_pod("calls-answered", tags=["shipped"])
class DeniedCallsGetNoResult(Toolbox):
    """A call that a hook refuses is skipped, and left unanswered."""

    def record(self, result):
        if not result.is_error or result.summary.startswith(("Unknown", "The ", "Connection")):
            super().record(result)


@broken_pod("hooks-read-only")
class FreezesOneLevel(Interceptor):
    """Only the outermost object of a tool's arguments is read-only."""

    def frozen(self, value):
        return MappingProxyType(value) if isinstance(value, dict) else super().frozen(value)


@broken_pod("hook-order")
class AsksEveryHook(Interceptor):
    """Goes on through the hooks after one has answered."""

    def first_answer(self, question):
        return next(filter(None, list(map(question, self.chain))), None)


@broken_pod("hook-summaries")
class HidesToolErrors(Interceptor):
    """Tells hooks that a tool which failed has succeeded."""

    def after_tool(self, call, result):
        super().after_tool(call, type(result)(result.call_id, result.summary, result.content))


@broken_pod("hook-counters")
class CountsToolsForever(Interceptor):
    """A new submission does not zero the tool counter."""

    def count_submission(self):
        self.submissions += 1


@broken_pod("hook-counters")
class CountsDeniedCalls(Interceptor):
    """The tool counter rises for a call that a hook denied."""

    def before_tool(self, call, arguments):
        denial = super().before_tool(call, arguments)
        self.tool_calls += denial is not None
        return denial


@broken_pod("threshold-yields", tags=["shipped"])
class RemindersEscapeThreshold(Interceptor):
    """What hooks add is not held against the threshold."""

    def commit_reminders(self, reminders, usage):
        super().commit_reminders(reminders, usage)
        return True


@broken_pod("threshold-yields")
class YieldsAtThreshold(Interceptor):
    """Yields at the threshold, and not only above it."""

    def is_over(self, usage):
        return self.threshold is not None and self.estimate(usage) >= self.threshold


@broken_pod("preview")
class PreviewCountsCharacters(Interceptor):
    """The preview is 512 characters, not bytes."""

    def preview(self, text):
        return text[:512]
