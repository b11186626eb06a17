"""Runs `python -m memcli` as a fork of a server that has already imported it and loaded the vocabulary.

A new interpreter spends over half a second on those, and the tests run the command about a thousand times. A fork is
still a process of its own, with the test's environment, folder and pipes, and it leaves nothing behind in the server.
"""

import atexit
import gc
import os
import pickle
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module

TIMEOUT_SECONDS = 300
_LIBRARIES = ("detect_secrets.plugins.keyword", "genai_prices.data", "jsonschema", "regex", "rich.console", "tomlkit")
"""memcli imports these inside its functions."""
_NOT_PRELOADED = ("memcli.integrations", "memcli.memory.search.semantic", "memcli.__main__")
"""The frameworks are large, and onnxruntime starts threads, which a fork would wait for in vain."""


def _startup_settings():
    """The variables that an interpreter reads only once, so that a fork would not heed a change."""
    return {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LC_", "LANG", "TZ"))}


_FIRST_SETTINGS = _startup_settings()


def can_fork():
    return sys.platform == "linux" and _startup_settings() == _FIRST_SETTINGS


def run_forked(arguments, stdin):
    """Like `subprocess.run` with captured output. With `stdin=None` the command reads the null device."""
    in_reader, in_writer = os.pipe() if stdin is not None else (os.open(os.devnull, os.O_RDONLY), None)
    out_reader, out_writer = os.pipe()
    err_reader, err_writer = os.pipe()
    ours, theirs = socket.socketpair()
    handed_over = [in_reader, out_writer, err_writer, theirs.detach()]
    socket.send_fds(_server(), [b"."], handed_over)
    for descriptor in handed_over:
        os.close(descriptor)
    with ours, ThreadPoolExecutor() as threads:
        ours.sendall(pickle.dumps((arguments, dict(os.environ), os.getcwd())))  # noqa: PTH109
        out, err = threads.submit(_read, out_reader), threads.submit(_read, err_reader)
        if in_writer is not None:
            with suppress(BrokenPipeError), os.fdopen(in_writer, "wb") as pipe:
                pipe.write(stdin)
        return subprocess.CompletedProcess(arguments, int(ours.recv(16)), out.result(), err.result())


def _read(descriptor):
    with os.fdopen(descriptor, "rb") as pipe:
        return pipe.read()


@cache
def _server():
    """The socket to the server, which ends when this is closed."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, cwd=os.sep)
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _preload():
    import memcli
    from memcli.analysis.tokens import Tokens

    own = [module.name for module in pkgutil.walk_packages(memcli.__path__, "memcli.")]
    for name in [*own, *_LIBRARIES]:
        if not name.startswith(_NOT_PRELOADED):
            with suppress(ImportError):  # It needs an extra that is not installed.
                import_module(name)
    Tokens().of_text("This loads the vocabulary.")
    assert len(os.listdir("/proc/self/task")) == 1, "a preloaded module started a thread"  # noqa: PTH208
    gc.freeze()


def _serve():
    """Returns only in a fork, with the descriptors that the test handed over."""
    with socket.socket(fileno=os.dup(0)) as requests:
        while descriptors := socket.recv_fds(requests, 1, 4)[1]:
            if os.fork() == 0:
                return descriptors
            for descriptor in descriptors:
                os.close(descriptor)
            os.waitpid(-1, os.WNOHANG)
    sys.exit()


def _supervise(*descriptors):
    """Forks once more, and tells the test how that process ended. Returns only there, with the request."""
    *streams, control = descriptors
    with socket.socket(fileno=control) as test, test.makefile("rb") as request:
        asked = pickle.load(request)
        if (child := os.fork()) == 0:
            return streams, *asked
        test.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os._exit(0)


def _become_command(streams, arguments, environment, folder):
    for number, (name, descriptor) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(descriptor, number)
        os.close(descriptor)
        was = getattr(sys, name)
        stream = os.fdopen(number, was.mode, encoding=was.encoding, errors=was.errors, closefd=False)
        stream.reconfigure(line_buffering=name == "stderr")
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv[1:] = arguments
    signal.alarm(TIMEOUT_SECONDS)
    try:
        runpy.run_module("memcli", run_name="__main__", alter_sys=True)
    except SystemExit as end:
        # Taking all the preloaded modules apart would cost more than most commands do.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(end.code or 0)


if __name__ == "__main__":
    _preload()
    _become_command(*_supervise(*_serve()))
