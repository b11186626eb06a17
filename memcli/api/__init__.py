"""The public functions of the library. Each takes a caller's arguments to an operation."""
