"""Run a client on a terminal: `terminal.py STEPS PROGRAM...`, where STEPS is a JSON list of [awaited text, keys].

It prints all that the client drew, without spaces.
"""

import json
import os
import pty
import re
import select
import signal
import sys
import termios
import time

_ESCAPES_AND_SPACE = re.compile(rb"\x1b\[[\d;?<>]*[a-zA-Z]|\s")


def read_until(terminal, awaited):
    """Clients draw a space as a move of the cursor, so spaces are ignored."""
    screen = b""
    while awaited.replace(" ", "").encode() not in _ESCAPES_AND_SPACE.sub(b"", screen):
        if not select.select([terminal], [], [], 40)[0]:
            sys.exit(f"waited for {awaited!r}, and saw {_ESCAPES_AND_SPACE.sub(b'', screen)[-1500:]}")
        screen += os.read(terminal, 2**16)
    while select.select([terminal], [], [], 1)[0]:  # Until it has finished drawing.
        screen += os.read(terminal, 2**16)
    sys.stdout.buffer.write(_ESCAPES_AND_SPACE.sub(b"", screen))


if __name__ == "__main__":
    pid, terminal = pty.fork()
    if not pid:
        os.execvpe(sys.argv[2], sys.argv[2:], {**os.environ, "TERM": "xterm-256color"})
    termios.tcsetwinsize(terminal, (50, 160))
    for awaited, keys in json.loads(sys.argv[1]):
        read_until(terminal, awaited)
        os.write(terminal, keys.encode())
        time.sleep(0.3)  # An Enter that comes with the text is taken for part of a paste.
        os.write(terminal, b"\r")
    os.kill(pid, signal.SIGKILL)
