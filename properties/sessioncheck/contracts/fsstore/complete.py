"""The whole contract. Each of these modules declares its part of it as it is imported."""

from sessioncheck.contracts.fsstore import examples, repairs, retired  # noqa: F401
from sessioncheck.contracts.fsstore.contract import fsstore

CONTRACT = fsstore
