"""What the `claude` and `openai` contracts share. Both stores are lists of JSON under keys."""
