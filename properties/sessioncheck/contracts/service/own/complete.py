"""The whole contract. Each of these modules declares its part of it as it is imported."""

from sessioncheck.contracts.service.own import examples, overlap  # noqa: F401
from sessioncheck.contracts.service.own.contract import service

CONTRACT = service
