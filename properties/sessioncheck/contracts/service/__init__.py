"""The `service` contract. `trpc` and `adk` share its operations, model and searches."""

from sessioncheck.contracts.service.own.contract import OwnService

CONTRACT = OwnService
