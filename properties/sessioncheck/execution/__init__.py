"""Runs one trace against the real store and judges it.

All of this happens in a worker process. That is what lets a hung or dying store be a finding,
and keeps the interposed file-system calls and locks out of the user's own process.
"""
