"""Broken pods, and a few broken stores, for the `pod` contract.

The tag `shipped` marks the kinds of bug that real agents have been released with.
"""
