"""The `fsstore` contract: all that `FsStore` promises beyond `segments`."""
