"""The `trpc` contract: trpc-agent-py's session services, and its memory services."""
