"""The `segments` contract: a `segmentlog` store, against `sessionspec`."""
