"""Each backend against the contracts that take a store."""

from pathlib import Path

import pytest

from sessioncheck.targets import backends
from tests.hunting import at_minimums, verdicts
from tests.store.samples import IDS, turn


@pytest.fixture
def target(request):
    if request.param == "redis":
        return backends.redis(request.getfixturevalue("redis_url"))
    return getattr(backends, request.param)()


@pytest.mark.parametrize(
    ("target", "contract"),
    [
        pytest.param(target, contract, marks=[pytest.mark.long] * (contract != "segments"))
        for target in ("memory", "sqlite", "redis")
        for contract in ("segments", "service", "pod")
    ],
    indirect=["target"],
)
def test_the_backend_keeps_the_contract(target, contract, shard):
    report = at_minimums(target, contract, shard=shard)
    assert report.findings == []
    assert verdicts(report)["sequential"] == "passed"
    assert report.exit_status == 0


def test_memory_is_shared_by_directory_until_discarded():
    target, inside, beside = backends.memory(), Path("/scratch/case"), Path("/scratch2/case")
    for directory in (inside, beside):
        target.factory(directory).append(*IDS, turn(1))
    target.discard(inside.parent)
    assert [target.factory(directory).exists(*IDS) for directory in (inside, beside)] == [
        False,
        True,
    ]
