"""Broken `strands` stores."""
