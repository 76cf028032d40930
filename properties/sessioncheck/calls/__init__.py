"""A contract's native calls: made on a real store, or written out as a script."""
