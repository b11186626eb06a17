"""Runs the command with something going wrong at a chosen moment: `interrupted.py EVENT MODULE:FUNCTION ARGS...`."""

import errno
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from memcli.cli import main

_, event, place, *arguments = sys.argv
module_name, name = place.split(":")
module = import_module(module_name)
function = getattr(module, name)


def interrupted(*args, **kwargs):
    result = function(*args, **kwargs)
    if event == "append":
        with Path(arguments[1]).open("a") as transcript:
            transcript.write('{"role": "user", "content": "typed meanwhile"}\n')
    elif event == "full":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    else:
        os.kill(os.getpid(), getattr(signal, event))
    return result


signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.
setattr(module, name, interrupted)
sys.argv[1:] = arguments
main()
