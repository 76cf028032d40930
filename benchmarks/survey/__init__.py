"""The survey of the frameworks' own stores, from which docs/findings.md is generated."""
