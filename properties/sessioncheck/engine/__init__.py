"""Brings a contract and a target together, and has workers run and judge traces on them."""
