"""The specification of a session log, as pure functions over immutable values.

Read `values`, `replay`, `store` and `operations`, in that order. The package is for reading and
for the checker; it promises no interface to other programs.
"""

__all__: list[str] = []
