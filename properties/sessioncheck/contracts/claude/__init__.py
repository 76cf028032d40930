"""The `claude` contract: a `SessionStore` of the Claude Agent SDK."""
