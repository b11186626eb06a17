import os
import sys

# Container images often forbid bytecode files. Each process that a test starts would then compile memcli again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
