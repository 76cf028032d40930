"""Records and fails the system calls of this process and its children, on Linux."""
