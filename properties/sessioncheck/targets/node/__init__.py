"""Targets in TypeScript and JavaScript, and the driver that runs them: docs/typescript.md."""
