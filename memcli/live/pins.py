"""The texts that the user has pinned for one session, with /memcli."""

import json
from hashlib import sha256
from pathlib import Path

from memcli.errors import StoreError
from memcli.memory.store import Store
from memcli.system.files import atomic_write


def pins_of(session_id: str, store: Store) -> list[str]:
    path = _file(session_id, store)
    try:
        return [str(text) for text in json.loads(path.read_bytes())]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError) as error:
        raise StoreError(f"cannot read this session's pins in {path}: {error}") from error


def save_pins(session_id: str, store: Store, texts: list[str]) -> None:
    path = _file(session_id, store)
    if not texts:
        path.unlink(missing_ok=True)
        return
    store.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    with atomic_write(path) as file:
        file.write(json.dumps(list(dict.fromkeys(texts))).encode())


def _file(session_id: str, store: Store) -> Path:
    return store.folder / "pins" / f"{sha256(session_id.encode(errors='replace')).hexdigest()[:24]}.json"
