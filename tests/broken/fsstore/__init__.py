"""Stores that break a promise of `FsStore` which `segments` leaves free."""
