"""Taking out of this machine's files whatever has been removed from the store, by any process on any server."""

from contextlib import suppress
from pathlib import Path

from memcli.errors import MemcliError, StoreError
from memcli.memory import revisions
from memcli.memory.store import Store
from memcli.system.files import atomic_write


def follow(store: Store) -> None:
    """Remove the local copies, for every scope. It costs one query if nothing has been removed since the last time."""
    with store.open() as db:
        identity, latest = revisions.latest(db)
        # One store can be reached by several addresses, and each address has its own file of sessions.
        mark = store.folder / f"followed-{identity}{store.suffix}"
        followed = _followed(mark)
        if followed == latest:
            return
        # If the store was restored from a backup, the mark can be ahead of it. Then every revision is followed again.
        revised = revisions.since(db, followed if followed < latest else 0)
    try:
        _remove_copies(store, revised)
        store.create_folder()
    except OSError as error:
        raise StoreError(f"cannot remove {error.filename}: {error.strerror}") from error
    with atomic_write(mark) as file:
        file.write(b"%d" % latest)


def follow_if_possible(store: Store) -> None:
    """`follow`, for work that must not fail because of it. A search checks its indexes against the store anyway."""
    with suppress(MemcliError):
        follow(store)


def follow_other_servers(store: Store) -> None:
    """Call it before using this machine's sessions, which know nothing of a removal on another server until then."""
    if store.server:
        follow_if_possible(store)


def _followed(mark: Path) -> int:
    try:
        return int(mark.read_bytes())
    except (OSError, ValueError):
        return 0


def _remove_copies(store: Store, revised: list[tuple[revisions.RevisedPart, str]]) -> None:
    from memcli.memory.activity import erase_activity
    from memcli.memory.facts.history import erase_sessions, scrub_sessions
    from memcli.memory.pins import erase_pins
    from memcli.memory.search.folder import discard_indexes
    from memcli.memory.summaries import delete_summary_files

    def owners(subject: revisions.RevisedPart) -> set[str]:
        return {owner for own_subject, owner in revised if own_subject == subject}

    erased = owners("everything")
    discard_indexes(store, "facts", erased | owners("facts"))
    discard_indexes(store, "cuts", erased | owners("cuts"))
    if owners("sessions"):
        scrub_sessions(store, owners("sessions"))
    if erased:
        discard_indexes(store, "added", erased)
        erase_sessions(store, erased)
        erase_pins(store, erased)
        erase_activity(store, erased)
        delete_summary_files(store)
