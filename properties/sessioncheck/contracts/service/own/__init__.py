"""What `segmentlog.service` alone promises. Nothing here bears on `trpc` or `adk`."""
