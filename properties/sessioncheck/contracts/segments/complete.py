"""The whole contract. Each of these modules declares its part of it as it is imported."""

from sessioncheck.contracts.segments import clocks, damage, examples, forking  # noqa: F401
from sessioncheck.contracts.segments.contract import segments

CONTRACT = segments
