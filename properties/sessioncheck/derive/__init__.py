"""Turns a declared contract into all that the engine needs: traces, audits, calls and scripts."""
