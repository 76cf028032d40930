"""Runs one trace against the real store, judges it and shrinks it.

A case runs in a worker process. That is what lets a hung or dying store be a finding, and keeps
the interposed file-system calls and locks out of the user's own process.
"""
