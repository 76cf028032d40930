"""The `openai` contract: a `Session` of the OpenAI Agents SDK."""

from sessioncheck.contracts.openai.contract import OpenAI

CONTRACT = OpenAI
