"""Broken session services for the `service` contract, each over a correct store."""
