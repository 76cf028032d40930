"""Stores in any language, over JSON lines on standard input and output: docs/stdio.md."""
