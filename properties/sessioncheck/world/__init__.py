"""The world around a store, under the checker's control: files, locks, awaits and faults."""
