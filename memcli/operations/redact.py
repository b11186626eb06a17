"""`prune --redact`: taking secrets out of a file, and out of all that `restore` can make of it."""

from typing import NamedTuple

from memcli.errors import InputError, NotFoundError
from memcli.jsonfile.source import Source
from memcli.pruning.settings import PruneSettings


class Redaction(NamedTuple):
    secrets: int
    """How many different ones were taken out of the file."""
    archived: int
    """How many its earlier versions hold. Those stay in the store, since other files may restore to them."""
    is_final: bool
    """Whether every earlier version was seen, so that `restore` cannot bring a secret back."""


def without_secrets(opened: Source, settings: PruneSettings) -> tuple[Source, list[Source], Redaction | None]:
    """The input to prune, and the earlier versions to archive with it, newest first, if any had to change."""
    if not settings.redact:
        return opened, [], None
    from memcli.checks.secrets import known_values, leaks_in
    from memcli.editing.redaction import redact

    history, is_final = _history(opened, settings) if settings.archive else ([], False)
    archived = [leak for version in history for leak in leaks_in(version)]
    known = known_values([*leaks_in(opened), *archived]) if history else {}
    original, secrets = redact(opened, settings.format, known)
    earlier: list[Source] = []
    if secrets or archived:
        try:
            for version in history:
                redacted, _ = redact(version, None, known)
                earlier.append(redacted)
        except InputError:  # It can be read only with --format, and may have been converted since.
            is_final = False
    return original, earlier, Redaction(secrets, len({leak.value for leak in archived}), is_final)


def _history(opened: Source, settings: PruneSettings) -> tuple[list[Source], bool]:
    """The earlier versions that can be reached, and whether those are all."""
    from memcli.operations.restore import UnknownFileError, versions

    history: list[Source] = []
    try:
        for version in versions(opened, settings.store, is_input=True):
            history.append(version.source)
    except (InputError, NotFoundError) as error:
        return history, isinstance(error, UnknownFileError)
    return history, True
