"""The `claude` contract: a `SessionStore` of the Claude Agent SDK."""

from sessioncheck.contracts.claude.contract import Claude

CONTRACT = Claude
