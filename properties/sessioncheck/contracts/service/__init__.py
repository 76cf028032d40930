"""The `service` contract. `trpc` and `adk` share its operations, model and searches."""

from sessioncheck.contracts.service.contract import Service

CONTRACT = Service
