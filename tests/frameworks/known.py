"""The properties that each of the pinned releases' services breaks with no concurrency.

With a server in `REDIS_URL`, `python -m tests.frameworks.known` saves their traces again.
"""

from sessioncheck.core import defaults
from sessioncheck.derive.fitting import as_offered
from sessioncheck.engine.worker import Worker
from sessioncheck.search.findings import Finding
from tests.hunting import bound
from tests.service.regenerate import save

_EVERY_TRPC = {
    *("retry-stored-once", "temp-not-stored", "deleted-stays-gone", "memory-ids-with-separators"),
    *("stale-rewrite-loses-nothing", "stale-session-revives-nothing"),
}
_TRPC_REDIS = _EVERY_TRPC | {
    *("shared-state", "stale-append-loses-nothing", "failed-write-is-absent"),
    *(
        "create-keeps-existing",
        "redelivery-stored-once",
        "summary-is-served",
        "summary-keeps-pairs",
    ),
    *("ids-with-separators", "ids-with-wildcards", "memory-ids-with-wildcards"),
}
BROKEN = {
    ("trpc", "in_memory"): _EVERY_TRPC
    | {
        "create-keeps-existing",
        "held-session-stays-true",
        "redelivery-stored-once",
        "no-aliasing",
        "summary-keeps-pairs",
    },
    ("trpc", "sql"): _EVERY_TRPC
    | {"summary-first", "order-same-tick", "order-clock-skew", "event-parts", "empty-text-kept"}
    | {"caller-sees-its-write", "held-session-stays-true", "summary-is-served", "memory-recall"},
    ("trpc", "redis"): _TRPC_REDIS,
    ("trpc", "redis_async"): _TRPC_REDIS | {"state-types"},
    ("adk", "in_memory"): {"redelivery-stored-once"},
    ("adk", "sqlite"): {"order-clock-skew", "state-values", "signed-zero"},
    ("adk", "database"): {"order-same-tick", "order-clock-skew"},
}


def fitted(contract, factory):
    target = f"tests.frameworks.{contract}_targets:{factory}"
    return bound(target, contract, volatile=factory == "in_memory")


def violations(contract, traces):
    with Worker(contract, defaults.TIMEOUT) as worker:
        return [
            violation
            for steps in traces
            for violation in worker.run(as_offered(steps, contract.model)).violations
        ]


def swept(contract):
    """The shortest violation of each property, in the contract's examples."""
    required = contract.cases.examples("sequential")
    longest_first = sorted(violations(contract, required), key=lambda found: -len(found.steps))
    return {violation.property.name: violation for violation in longest_first}


if __name__ == "__main__":
    for name, factory in BROKEN:
        contract = fitted(name, factory)
        for broken, violation in swept(contract).items():
            save(Finding.of(violation, "sequential", contract), name, f"{factory}-{broken}")
