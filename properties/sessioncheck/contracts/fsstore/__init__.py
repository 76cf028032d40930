"""The `fsstore` contract: all that `FsStore` promises beyond `segments`."""

from sessioncheck.contracts.fsstore.contract import FsStorePromises

CONTRACT = FsStorePromises
