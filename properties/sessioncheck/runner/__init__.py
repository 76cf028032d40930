"""Runs a trace on the real store, and yields records of what happened. It knows no model.

It runs in a worker process. That is what lets a hung or dying store be a finding, and keeps the
interposed file-system calls and locks out of the user's own process.
"""
