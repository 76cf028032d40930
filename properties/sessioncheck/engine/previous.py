"""The store's previous version, as the handle `old` opens it."""

import functools
from typing import Any

import attrs

from sessioncheck.calls.first_look import FirstLook
from sessioncheck.core.traits import Traits
from sessioncheck.derive.draft import Vocabulary
from sessioncheck.derive.model import Model
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.spec.contract import Contract
from sessioncheck.targets.loading import takes_url
from sessioncheck.targets.stdio.link import Pool
from sessioncheck.targets.stdio.steps import STEPS, RemoteSteps
from sessioncheck.targets.target import Target

#: For a driver to start, and to import a framework.
START_SECONDS = 60


@attrs.frozen(eq=False, slots=False)
class Previous:
    contract: Contract
    #: It has the new version's server and limits.
    target: Target
    traits: Traits

    @classmethod
    def of(cls, contract: Contract, new: Target, old: Target, traits: Traits) -> "Previous":
        # A store may move from files to a server, and then only the new version takes a URL.
        server = new.server if old.server or takes_url(old) else None
        return cls(contract, attrs.evolve(old, server=server, limits=new.limits), traits)

    def open(self, directory: CaseDirectory) -> Any:
        """A `FirstLook`, or what stands for one."""
        url = directory.url if self.target.server else None
        if (self.traits.driver or {}).get("contract") != STEPS:
            return FirstLook(self._words, self.introduced, attrs.evolve(directory, url=url))
        place = {"directory": str(directory.path), "nonce": directory.nonce, "url": url}
        known = {"details": dict(self.traits.details), "lacks": dict(self.traits.lacks)}
        held_to = {"contract": self.contract.origin(), "limits": self.target.limits}
        return RemoteSteps(self.drivers, place | known | held_to, directory.names)

    @functools.cached_property
    def drivers(self) -> Pool:
        """Those that take whole steps."""
        return Pool(self.target.command, STEPS, START_SECONDS)

    @functools.cached_property
    def introduced(self) -> Target:
        """The target, after its handshake if it is a driver that offers a store's methods."""
        target, contract = self.target, self.contract
        if target.introduce is None:
            return target
        return target.introduce(target, contract.store, contract.name, START_SECONDS)

    @functools.cached_property
    def _words(self) -> Vocabulary:
        return Vocabulary(Model(self.contract, self.traits, limits=self.target.limits))
