"""The `openai` contract: a `Session` of the OpenAI Agents SDK."""
