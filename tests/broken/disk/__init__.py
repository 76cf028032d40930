"""Broken `openai` stores that only a failing disk, a crash or a clock shows. Tags name promises."""
