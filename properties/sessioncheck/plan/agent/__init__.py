"""The checks of a whole agent."""
