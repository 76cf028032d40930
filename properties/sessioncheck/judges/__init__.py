"""Pure functions from the records of a case to its violations."""
