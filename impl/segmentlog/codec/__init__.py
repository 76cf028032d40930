"""Entries to lines and back.

`schema` and `jsontext` define what is valid. msgspec is several times faster but more lenient,
so its answer is used only for entries that `plain` shows to be ordinary.
"""
