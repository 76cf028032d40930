"""Judges a conversation with an agent, beside unbroken runs of the same messages."""
