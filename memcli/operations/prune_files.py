"""Pruning files, datasets and folders. What is cut is in the archive before any output is written."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import pairwise
from pathlib import Path

from memcli.errors import BudgetError, MemcliError, NotTranscriptError, StoreError
from memcli.jsonfile.document import Document
from memcli.jsonfile.layout import DatasetRow
from memcli.jsonfile.source import Source
from memcli.memory.archive import Version, archive_cuts, archive_prune
from memcli.memory.cuts import Cut
from memcli.operations.batch import BadRowError, Skipped, folder_files, work_on
from memcli.operations.later_turns import document_of
from memcli.operations.prune import prune_conversation
from memcli.operations.redact import Redaction, without_secrets
from memcli.pruning.engine import Pruned
from memcli.pruning.report import PruneReport
from memcli.pruning.settings import PruneSettings
from memcli.reading import FileTranscript, split
from memcli.system.files import atomic_write, require_unchanged
from memcli.system.parallel import map_in_order

_CUTS_PER_TRANSACTION = 2000

Event = PruneReport | MemcliError
"""What is known about each conversation as soon as it is done."""


def prune_file(source: Source, settings: PruneSettings, on_event: Callable[[Event], None]) -> Pruned | Source:
    """A dataset is too large to hold results for, so it comes back as bytes, with its cuts already archived."""
    found = split(source)
    settings.check_input(source.name, "conversation" if isinstance(found, Document) else "dataset", not source.path)
    if isinstance(found, Document):
        pruned = prune_conversation(settings.reading.of(found), settings)
        on_event(pruned.report)
        return pruned
    chunks = _pruned_dataset(source, found, settings, on_event)
    return Source.of_chunks(chunks if settings.to else source.as_saved(chunks), source.name)


def archive(
    original: Source, result: Pruned | Source, settings: PruneSettings, destination: str, earlier: Sequence[Source] = ()
) -> datetime | None:
    """When it was stored, if it was. `earlier` are the versions that led to `original`, newest first."""
    if not settings.archive:
        return None
    output, cuts = output_of(result), result.cuts if isinstance(result, Pruned) else []
    records = result.document if isinstance(result, Pruned) and not result.final_form else document_of(output)
    versions = [Version(old, new, document_of(new)) for new, old in pairwise([original, *earlier])][::-1]
    versions.append(Version(None if output is original else original, output, records))
    if output is original and not earlier:
        with suppress(StoreError):  # Nothing was cut, so nothing can be lost.
            return archive_prune(settings.store, versions, destination, ())
        return None
    with _with_advice():
        return archive_prune(settings.store, versions, destination, cuts)


def output_of(result: Pruned | Source) -> Source:
    return result.output if isinstance(result, Pruned) else result


def write(
    opened: Source,
    original: Source,
    result: Pruned | Source,
    settings: PruneSettings,
    path: Path,
    earlier: Sequence[Source] = (),
) -> None:
    """Archive, then write atomically. `original` differs from the file that was `opened` if it was redacted.

    The file gets the time of its entry in the archive, which tells it from others with the same bytes.
    """
    output = output_of(result)
    is_unchanged = settings.in_place and output is opened and not earlier
    check = partial(require_unchanged, path, opened.stat, opened.saved_size) if settings.in_place else None
    if check and not is_unchanged:
        check()
    archived = archive(original, result, settings, str(path.resolve()), earlier)
    if not is_unchanged:
        with atomic_write(path, check, modified=archived) as file:
            file.writelines(output.as_saved(output.chunks()))


def prune_folder(folder: Path, settings: PruneSettings) -> Iterator[Event | Skipped | Redaction]:
    """Each transcript under `folder` goes to the same place under the output folder, or replaces itself."""
    settings.check_input(str(folder), "folder", is_stream=False)
    target = settings.output
    inner = target.resolve() if target and target.resolve().is_relative_to(folder.resolve()) else None
    files = [file for file in folder_files(folder) if not (inner and _path_of(file).resolve().is_relative_to(inner))]
    work = partial(_prune_in_folder, folder, replace(settings, jobs=1))
    results = map_in_order(
        work, files, lambda file: file.stat().st_size if isinstance(file, Path) else 0, settings.jobs
    )
    return (event for events in results for event in events)


def _path_of(file: Path | Skipped) -> Path:
    return Path(file.source) if isinstance(file, Skipped) else file


def _prune_in_folder(
    folder: Path, settings: PruneSettings, path: Path | Skipped
) -> Sequence[Event | Skipped | Redaction]:
    if isinstance(path, Skipped):
        return [path]
    events: list[Event] = []
    try:
        opened = Source.open(path)
        original, earlier, redaction = without_secrets(opened, settings)
        result = prune_file(original, settings, events.append)
        if not settings.dry_run:
            destination = settings.output / path.relative_to(folder) if settings.output else path
            if settings.to == "markdown":
                destination = destination.with_name(f"{destination.name}.md")
            destination.parent.mkdir(parents=True, exist_ok=True)
            write(opened, original, result, settings, destination, earlier)
    except NotTranscriptError as error:
        return [Skipped.because(str(path), error)]
    except MemcliError as error:
        return [*(event for event in events if isinstance(event, MemcliError)), error]
    return [*events, redaction] if redaction else events


def _prune_row(settings: PruneSettings, transcript: FileTranscript) -> tuple[bytes, PruneReport, list[Cut]]:
    pruned = prune_conversation(transcript, settings, one_line=True)
    pruned.report.line, pruned.report.is_row = transcript.document.first_line, True
    return b"".join(pruned.output.chunks()).rstrip(), pruned.report, pruned.cuts


def _pruned_dataset(
    source: Source, rows: Iterator[DatasetRow], settings: PruneSettings, on_event: Callable[[Event], None]
) -> Iterator[bytes]:
    """What lies between conversations is copied, and so is one that cannot be read or cannot meet the budget."""
    waiting: deque[DatasetRow] = deque()

    def remembered() -> Iterator[DatasetRow]:
        for row in rows:
            waiting.append(row)
            yield row

    offset, over_budget, any_read = 0, 0, False
    cuts: list[Cut] = []
    for result in work_on(remembered(), partial(_prune_row, settings), settings.reading, settings.jobs):
        row = waiting.popleft()
        assert not isinstance(result, Skipped)
        if isinstance(result, MemcliError):
            if not isinstance(result, BadRowError | BudgetError):
                raise result
            over_budget += isinstance(result, BudgetError)
            on_event(result)
            continue
        data, report, new_cuts = result
        on_event(report)
        if settings.to:
            yield data + b"\n"
        else:
            yield from source.chunks(offset, row.start)
            yield data
        offset, any_read = row.start + len(row.data), True
        if settings.archive and not settings.dry_run:
            cuts += new_cuts
        if len(cuts) >= _CUTS_PER_TRANSACTION:
            _flush(cuts, settings)
    if over_budget and not any_read:
        raise BudgetError(f"{source.name}: nothing was written, since none of its conversations fits")
    if not any_read:
        raise NotTranscriptError(f"{source.name}: holds no conversation in a known format")
    _flush(cuts, settings)
    if not settings.to:
        yield from source.chunks(offset)


def _flush(cuts: list[Cut], settings: PruneSettings) -> None:
    if cuts:
        with _with_advice():
            archive_cuts(settings.store, cuts)
        cuts.clear()


@contextmanager
def _with_advice() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise StoreError(f"{error}; nothing was written. Set MEMCLI_HOME, or use --no-archive") from error
