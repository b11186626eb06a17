"""The lock for what memcli's threads share."""

import os
import threading

LOCK = threading.RLock()
"""It is only ever held briefly. A fork waits for it."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)
