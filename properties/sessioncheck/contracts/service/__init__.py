"""Session services: our own (`service`), and those of two frameworks (`trpc`, `adk`)."""
