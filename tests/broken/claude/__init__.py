"""Broken stores for the `claude` contract. Importing them needs the Claude Agent SDK."""
