"""The command line. A command parses its flags, calls the library and renders what comes back.

Command modules import the library inside their functions, so that `--help` and small commands start fast.
"""

from memcli.cli.app import main

__all__ = ["main"]
