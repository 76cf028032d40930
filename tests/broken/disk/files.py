"""File stores that survive a crash, unless it strikes a recovery or calls that overlap."""

from tests.broken.catalogue import broken
from tests.disk.stores import SyncsInThreads, WritesItsIntentFirst


@broken("survives-kill", check="crash", tags=["kill"])
class ForgetsItsIntentTooSoon(WritesItsIntentFirst):
    """When it recovers, it removes the copy before it has rewritten the file."""

    def carry_out(self, intent):
        text = intent.read_text()
        intent.unlink()
        self.path.write_text(text)


@broken("survives-power-cut", check="crash", tags=["power-cut"])
class LeavesTheSyncToAnother(SyncsInThreads):
    """Does not sync while another call does, though that may have started too early."""

    def commit(self):
        if not self.syncing.locked():
            super().commit()
