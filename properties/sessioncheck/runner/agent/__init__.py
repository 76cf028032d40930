"""Runs a conversation with an agent, whose workers are real processes."""
