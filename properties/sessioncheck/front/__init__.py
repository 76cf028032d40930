"""What users touch: the command, the pytest suite, the state machine and the reports."""
