"""The `segments` contract: a `segmentlog` store, against `sessionspec`."""

from sessioncheck.contracts.segments.contract import Segments

CONTRACT = Segments
