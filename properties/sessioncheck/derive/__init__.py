"""What follows from a declared contract, with no I/O: its model and its cases."""
