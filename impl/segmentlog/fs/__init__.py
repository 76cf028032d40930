"""The file store: `<root>/<session>/<segment>.jsonl`.

Two rules make it safe. Whoever changes a session holds an exclusive `flock` on its directory.
And the whole lines of a file never change: a file only grows, or is replaced by another. So a
reader needs the lock only for as long as it takes to open the file and see where it ends.
"""
