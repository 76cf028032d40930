"""Adapters: operations as JSON data on one side, a native interface on the other."""
