"""Also draws calls that others cut in on."""

from hypothesis.stateful import rule

from sessioncheck.adapters.service_ops import key_of
from sessioncheck.contracts.service.machine import ServiceMachine
from sessioncheck.contracts.service.own import ops

_MOST_STORE_CALLS = 7


class OwnMachine(ServiceMachine):
    @rule()
    def overlap(self) -> None:
        if self.values.small:  # those cases are raced, failed and crashed by their checks
            return self.append()
        call, *others = self.racing_ops(self.values.pick([2, 3]))
        others = [op for op in others if key_of(op).app == key_of(call).app]
        # Storing memories is a read of the session and then a write, so it is not one step.
        if call["op"] != "store_memory" and all(map(ops.may_overlap, (call, *others))):
            before = sorted(self.values.random.randint(2, _MOST_STORE_CALLS) for _ in others)
            self.do(ops.overlap(call, others, before))
            # Left unread, the orders that each overlap allows would multiply.
            for read in self.contract.audit([call, *others], thorough=False):
                self.do(read)
