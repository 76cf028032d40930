"""Defaults that the command and `suite` share."""

SECONDS = 20.0
TIMEOUT = 5.0
SAVE = "counterexamples"
