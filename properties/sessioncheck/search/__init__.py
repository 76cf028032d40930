"""Carries out a plan on workers, and shrinks, saves and replays what it finds."""
