"""The operations behind the commands and the Python API. Each returns a plain report and prints nothing."""
