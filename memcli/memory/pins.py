"""The texts that the user has pinned for one session, with /memcli.

A file's name has the digest of its session, and then that of its scope: its owner.
"""

import json
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path

from memcli.errors import StoreError
from memcli.memory.facts.scopes import owner_of
from memcli.memory.store import Store
from memcli.system.files import atomic_write

_FOLDER = "pins"


def pins_of(session_id: str, store: Store) -> list[str]:
    return [text for path in _files_of_session(store, session_id) for text in _read(path)]


def pins_in(store: Store, owners: Collection[str]) -> list[str]:
    return [text for path in _files_of_owners(store, owners) for text in _read(path)]


def save_pins(session_id: str, store: Store, texts: list[str]) -> None:
    path = store.folder / _FOLDER / f"{_digest(session_id)}-{owner_of(store)}.json"
    if texts:
        store.create_folder()
        path.parent.mkdir(exist_ok=True)
        with atomic_write(path) as file:
            file.write(json.dumps(list(dict.fromkeys(texts))).encode())
    for old in _files_of_session(store, session_id):
        if old != path or not texts:
            old.unlink(missing_ok=True)


def erase_pins(store: Store, owners: Collection[str]) -> None:
    for path in _files_of_owners(store, owners):
        path.unlink(missing_ok=True)


def _files_of_session(store: Store, session_id: str) -> list[Path]:
    return sorted((store.folder / _FOLDER).glob(f"{_digest(session_id)}-*.json"))


def _files_of_owners(store: Store, owners: Collection[str]) -> list[Path]:
    return sorted(path for owner in owners for path in (store.folder / _FOLDER).glob(f"*-{owner}.json"))


def _read(path: Path) -> list[str]:
    try:
        return [str(text) for text in json.loads(path.read_bytes())]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError) as error:
        raise StoreError(f"cannot read this session's pins in {path}: {error}") from error


def _digest(session_id: str) -> str:
    return sha256(session_id.encode(errors="replace")).hexdigest()[:24]
