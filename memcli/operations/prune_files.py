"""Pruning files, datasets and folders. What is cut is in the archive before any output is written."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from memcli.errors import BudgetError, MemcliError, NotTranscriptError, StoreError
from memcli.jsonfile.document import Document
from memcli.jsonfile.layout import DatasetRow
from memcli.jsonfile.source import Source
from memcli.memory.archive import archive_cuts, archive_prune
from memcli.memory.cuts import Cut
from memcli.operations.batch import BadRowError, Skipped, folder_files, work_on
from memcli.operations.prune import prune_conversation
from memcli.pruning.engine import Pruned
from memcli.pruning.report import PruneReport
from memcli.pruning.settings import PruneSettings
from memcli.reading import FileTranscript, split
from memcli.system.files import atomic_write, require_unchanged
from memcli.system.parallel import map_in_order

_CUTS_PER_TRANSACTION = 2000

Event = PruneReport | MemcliError
"""What is known about each conversation as soon as it is done."""


def without_secrets(opened: Source, settings: PruneSettings) -> tuple[Source, int]:
    """The input to prune, which is also what `restore` gives back, and how many secrets were taken out of it."""
    if not settings.redact:
        return opened, 0
    from memcli.editing.redaction import redact

    return redact(opened, settings.format)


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


def archive(original: Source, result: Pruned | Source, settings: PruneSettings, destination: str) -> Iterable[bytes]:
    """Returns the bytes that can now be written."""
    output, cuts = (result.output, result.cuts) if isinstance(result, Pruned) else (result, [])
    records = result.document if isinstance(result, Pruned) and not result.final_form else None
    if settings.archive and output is original:
        with suppress(StoreError):  # Nothing was cut, so nothing can be lost.
            archive_prune(settings.store, None, output, None, destination, ())
    elif settings.archive:
        with _with_advice():
            archive_prune(settings.store, original, output, records, destination, cuts)
    return output.as_saved(output.chunks())


def write(opened: Source, original: Source, result: Pruned | Source, settings: PruneSettings, path: Path) -> None:
    """Archive, then write atomically. `original` differs from the file that was `opened` if it was redacted."""
    chunks = archive(original, result, settings, str(path.resolve()))
    if settings.in_place and (result.output if isinstance(result, Pruned) else result) is opened:
        return
    check = partial(require_unchanged, path, opened.stat, opened.saved_size)
    with atomic_write(path, check if settings.in_place else None) as file:
        file.writelines(chunks)


def prune_folder(folder: Path, settings: PruneSettings) -> Iterator[Event | Skipped]:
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


def _prune_in_folder(folder: Path, settings: PruneSettings, path: Path | Skipped) -> Sequence[Event | Skipped]:
    if isinstance(path, Skipped):
        return [path]
    events: list[Event] = []
    try:
        original, _ = without_secrets(opened := Source.open(path), settings)
        result = prune_file(original, settings, events.append)
        if not settings.dry_run:
            destination = settings.output / path.relative_to(folder) if settings.output else path
            if settings.to == "markdown":
                destination = destination.with_name(f"{destination.name}.md")
            destination.parent.mkdir(parents=True, exist_ok=True)
            write(opened, original, result, settings, destination)
    except NotTranscriptError as error:
        return [Skipped.because(str(path), error)]
    except MemcliError as error:
        return [*(event for event in events if isinstance(event, MemcliError)), error]
    return events


def _prune_row(settings: PruneSettings, transcript: FileTranscript) -> tuple[bytes, PruneReport, list[Cut]]:
    pruned = prune_conversation(transcript, settings, one_line=True)
    pruned.report.line = transcript.document.first_line
    return b"".join(pruned.output.chunks()).rstrip(), pruned.report, pruned.cuts


def _pruned_dataset(
    source: Source, rows: Iterator[DatasetRow], settings: PruneSettings, on_event: Callable[[Event], None]
) -> Iterator[bytes]:
    """What lies between conversations is copied, and so is one that cannot be read."""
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
        yield from [data, b"\n"] if settings.to else [*source.chunks(offset, row.start), data]
        offset, any_read = row.start + len(row.data), True
        cuts += new_cuts if settings.archive and not settings.dry_run else ()
        if len(cuts) >= _CUTS_PER_TRANSACTION:
            _flush(cuts, settings)
    if over_budget:
        raise BudgetError(f"{source.name}: nothing was written, since {over_budget:,} of its conversations do not fit")
    if not any_read:
        raise NotTranscriptError(f"{source.name}: holds no conversation in a known format")
    _flush(cuts, settings)
    yield from () if settings.to else source.chunks(offset)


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
