"""The command line. A command parses its flags, calls an operation and renders what comes back.

Command modules import operations inside their functions, so that `--help` and small commands start fast.
"""

from memcli.cli.app import main as main
