"""Piping a prompt through a program that the user named."""

import os
import shlex
import signal
import subprocess
from contextlib import suppress

from memcli.errors import MemcliError, UsageError

_LONGEST_SECONDS = 1_000_000
"""The most that every system can wait for."""


def ask(command: str, prompt: str, timeout_seconds: float) -> str:
    """Run `command` without a shell, give it `prompt` on standard input, and return what it prints."""
    try:
        arguments = shlex.split(command) if os.name == "posix" else command
    except ValueError as error:
        raise UsageError(f"cannot parse the command {command!r}: {error}") from error
    if not arguments:
        raise UsageError("the command is empty")
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
    except OSError as error:
        raise MemcliError(f"cannot run {command!r}: {error.strerror}") from error
    with process:
        try:
            output, errors = process.communicate(
                prompt.encode(errors="replace"), min(timeout_seconds, _LONGEST_SECONDS)
            )
        except subprocess.TimeoutExpired:
            raise MemcliError(f"{command!r} did not answer within {timeout_seconds:g} seconds") from None
        finally:
            if process.returncode is None:
                _stop(process)
    if process.returncode:
        lines = errors.decode(errors="replace").strip().splitlines()
        cause = f": {lines[-1]}" if lines else ""
        raise MemcliError(f"{command!r} failed with exit status {process.returncode}{cause}")
    return output.decode(errors="replace").strip()


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End its children too: a wrapper script would leave the model running."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    else:
        process.kill()
