"""The `fsstore` contract's operations, on an `FsStore`."""

from sessioncheck.adapters.fsstore.adapter import FsStoreAdapter
from sessioncheck.adapters.fsstore.descriptors import DESCRIPTORS

__all__ = ["DESCRIPTORS", "FsStoreAdapter"]
