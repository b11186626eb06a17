"""Run one command beside the mock, in network, PID and mount namespaces of its own (Linux only).

The command sees loopback only, an environment built from nothing, and not the caller's home. Whatever
it starts ends with the PID namespace. If the namespaces cannot be made, nothing is run.
"""

import fcntl
import json
import os
import pwd
import socket
import struct
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.clients import mock

PORT = 18080  # Private to each namespace, so runs cannot collide.
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

_ROOT = Path(__file__).resolve().parents[2]
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1


class Run(NamedTuple):
    status: int | None
    """None after a timeout."""
    out: str
    err: str
    requests: list
    """The body of each model request, in order."""


def run_isolated(argv, env, cwd, scratch, visible=(), script=(), stdin="", timeout=120):
    """`scratch`, this checkout, this Python and the `visible` folders can be seen even if they lie in the home."""
    visible = [str(Path(path).resolve()) for path in (_ROOT, sys.base_prefix, sys.prefix, scratch, *visible)]
    job = {"argv": argv, "env": env, "cwd": str(cwd), "cover": str(scratch / "cover"), "visible": visible}
    job |= {"script": list(script), "stdin": stdin, "timeout": timeout}
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    job["home"] = pwd.getpwuid(os.getuid()).pw_dir
    done = subprocess.run(
        [*unshare, sys.executable, "-B", "-m", "tests.clients.isolation"],
        env={"PATH": SYSTEM_PATH},
        cwd=_ROOT,
        input=json.dumps(job),
        capture_output=True,
        text=True,
        timeout=timeout + 30,
    )
    if done.returncode:
        raise RuntimeError(f"could not run in isolation: {done.stderr.strip()}")
    return Run(*json.loads(done.stdout))


def _cover_home(home, cover, visible):
    """Mount a folder over the home that holds nothing but the visible folders."""
    cover.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", cover], check=True)
    for path in map(Path, visible):
        if path.is_relative_to(home) and path != home:
            target = cover / path.relative_to(home)
            target.mkdir(parents=True, exist_ok=True)
            subprocess.run(["mount", "--bind", path, target], check=True)
    subprocess.run(["mount", "--rbind", cover, home], check=True)


def _inside(job):
    if os.getpid() != 1 or [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("not in a fresh loopback-only namespace")
    with socket.socket() as sock:
        fcntl.ioctl(sock, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    if (home := Path(job["home"]).resolve()).is_dir():
        _cover_home(home, Path(job["cover"]), job["visible"])
    server = mock.serve(PORT, job["script"])
    try:
        done = subprocess.run(
            job["argv"],
            env=job["env"],
            cwd=job["cwd"],
            input=job["stdin"].encode(),
            capture_output=True,
            timeout=job["timeout"],
        )
        status = done.returncode
    except subprocess.TimeoutExpired as expired:
        done, status = expired, None
    out, err = ((stream or b"").decode(errors="replace") for stream in (done.stdout, done.stderr))
    json.dump(Run(status, out, err, server.requests), sys.stdout)


if __name__ == "__main__":
    _inside(json.load(sys.stdin))
