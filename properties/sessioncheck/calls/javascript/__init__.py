"""Writes a finding on a JavaScript store as a program that needs only Node."""
