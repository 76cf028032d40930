"""Stores that keep a log's lines somewhere other than in files."""
