"""Factories for the frameworks' own stores, a module for each. None imports sessioncheck."""
