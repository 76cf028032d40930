"""The contract of a whole agent, which talks to a scripted model."""
