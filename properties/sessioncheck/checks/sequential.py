"""Operations one after another, across two handles and reopenings."""

from sessioncheck.generate.machine import draw_traces
from sessioncheck.search import Search

MIN_SWEEPS = 10
MIN_CASES = 20


def search(search: Search) -> None:
    contract = search.contract
    for steps in search.within(
        0.5, search.mine(contract.sweeps(search.random)), at_least=MIN_SWEEPS
    ):
        search.run(steps)
    traces = draw_traces(contract.machine(), contract, search.seed, lengths=(8, 16, 30))
    for steps in search.within(1.0, traces, at_least=MIN_CASES):
        search.run(search.audited(steps))
