"""Pruning files, datasets and folders. What is cut is in the archive before any output is written."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memcli.errors import BudgetError, MemcliError, NotTranscriptError, StoreError, UsageError
from memcli.formats.document import Document
from memcli.formats.layout import Entry, split
from memcli.formats.reading import FileTranscript
from memcli.formats.source import Source
from memcli.library.batch import BadEntryError, Reading, work_on
from memcli.library.discovery import files_under
from memcli.library.pruning import Options, prune_conversation
from memcli.memory.archive import archive_cuts, archive_prune
from memcli.memory.cuts import Cut
from memcli.model import ActionStep
from memcli.pruning.engine import Pruned
from memcli.pruning.report import PruneReport
from memcli.system.files import atomic_write, require_unchanged
from memcli.system.parallel import map_in_order

_CUTS_PER_TRANSACTION = 2000

Event = PruneReport | MemcliError
"""What is known about each conversation as soon as it is done."""


@dataclass(frozen=True)
class Job:
    options: Options
    reading: Reading = field(default_factory=Reading)
    redact: bool = False
    in_place: bool = False
    jobs: int | None = None


@dataclass
class Output:
    """A pruned file that has not been archived or written yet."""

    opened: Source
    original: Source
    """What `restore` gives back: the opened file, less any secrets that were redacted."""
    content: Document | Source
    cuts: list[Cut] = field(default_factory=list)
    pruned: Pruned | None = None
    """None for a dataset."""
    secrets: int = 0
    path: Path | None = None
    """Where it has to go, if it is resumable or replaces its input."""
    command: str = ""

    @property
    def source(self) -> Source:
        return self.content.source if isinstance(self.content, Document) else self.content

    def chunks(self) -> Iterable[bytes]:
        return self.source.as_saved(self.source.chunks())


def prune_file(opened: Source, job: Job, on_event: Callable[[Event], None]) -> Output:
    original, secrets = opened, 0
    if job.redact:
        from memcli.pruning.redaction import redact

        original, secrets = redact(opened, job.reading.format)
    if job.in_place and (opened.path is None or job.options.to):
        raise UsageError("--in-place needs a regular file, and keeps its format")
    found = split(original)
    if isinstance(found, Document):
        output = _prune_document(opened, found, job)
        assert output.pruned
        on_event(output.pruned.report)
    elif job.options.resumable or job.options.checkpoint:
        raise UsageError(f"{opened.name}: --resumable and --checkpoint need a single conversation, not a dataset")
    else:
        chunks = _pruned_dataset(original, found, job, on_event)
        output = Output(
            opened, original, Source.of_chunks(chunks if job.options.to else original.as_saved(chunks), opened.name)
        )
    return replace(output, secrets=secrets, path=output.path or (opened.path if job.in_place else None))


def archive(output: Output, job: Job, destination: str) -> None:
    if not job.options.archive:
        return
    if output.source is output.original:
        with suppress(StoreError):  # Nothing was cut, so nothing can be lost.
            archive_prune(None, output.content, destination, ())
    else:
        with _naming_the_way_out():
            archive_prune(output.original, output.content, destination, output.cuts)


def write(output: Output, job: Job, destination: Path) -> None:
    """Archive, then write atomically."""
    archive(output, job, str(destination.resolve()))
    if job.in_place and output.source is output.opened:
        return
    check = partial(require_unchanged, destination, output.opened.stat, output.opened.saved_size)
    with atomic_write(destination, check if job.in_place else None) as file:
        file.writelines(output.chunks())


def prune_folder(folder: Path, target: Path | None, job: Job) -> Iterator[Event]:
    """Each transcript under `folder` goes to the same place under `target`, or replaces itself."""
    inner = target.resolve() if target and target.resolve().is_relative_to(folder.resolve()) else None
    paths = [path for path in files_under(folder) if not (inner and path.resolve().is_relative_to(inner))]
    work = partial(_prune_in_folder, folder, target, replace(job, jobs=1))
    return (
        event for events in map_in_order(work, paths, lambda path: path.stat().st_size, job.jobs) for event in events
    )


def _prune_in_folder(folder: Path, target: Path | None, job: Job, path: Path) -> list[Event]:
    events: list[Event] = []
    try:
        output = prune_file(Source.open(path), job, events.append)
        if not job.options.dry_run:
            destination = target / path.relative_to(folder) if target else path
            if job.options.to == "markdown":
                destination = destination.with_name(f"{destination.name}.md")
            destination.parent.mkdir(parents=True, exist_ok=True)
            write(output, job, destination)
    except NotTranscriptError:
        return []
    except MemcliError as error:
        return [*(event for event in events if isinstance(event, MemcliError)), error]
    return events


def _prune_document(opened: Source, document: Document, job: Job) -> Output:
    transcript = job.reading.of(document)
    for_client = job.in_place or job.options.resumable
    if for_client:
        from memcli.formats.resuming import prepare, refusal

        if reason := refusal(transcript, in_place=job.in_place):
            raise UsageError(f"{opened.name}: {reason}")
        if opened.path is None:
            raise UsageError("--resumable needs a file, to write the copy beside")
    pruned, content = prune_conversation(transcript, job.options)
    output = Output(opened, document.source, content, pruned.cuts, pruned)
    if for_client and opened.path and (job.options.resumable or pruned.report.edits):
        assert isinstance(pruned.after.transcript, FileTranscript)
        prepared = prepare(pruned.after.transcript, opened.path, _last_prompt_tokens(pruned), in_place=job.in_place)
        output.content, output.path, output.command = prepared.source, prepared.path, prepared.command
    return output


def _last_prompt_tokens(pruned: Pruned) -> int:
    """What the provider would now count before the newest reply. Clients add the rest themselves."""
    steps = pruned.after.transcript.steps
    newest = max((index for index, step in enumerate(steps) if isinstance(step, ActionStep)), default=0)
    tokens = sum(pruned.after.sizes[message] for step in steps[:newest] for message in step.messages)
    return pruned.before.calibration.provider_tokens(tokens) if pruned.before.calibration else tokens


def _prune_entry(options: Options, transcript: FileTranscript) -> tuple[bytes, PruneReport, list[Cut]]:
    pruned, content = prune_conversation(transcript, options, one_line=True)
    source = content.source if isinstance(content, Document) else content
    pruned.report.line = transcript.document.first_line
    return source.read(0, source.size).rstrip(), pruned.report, pruned.cuts


def _pruned_dataset(
    source: Source, entries: Iterator[Entry], job: Job, on_event: Callable[[Event], None]
) -> Iterator[bytes]:
    """What lies between conversations is copied, and so is one that cannot be read."""
    waiting: deque[Entry] = deque()

    def remembered() -> Iterator[Entry]:
        for entry in entries:
            waiting.append(entry)
            yield entry

    options, offset, over_budget, any_read = job.options, 0, 0, False
    cuts: list[Cut] = []
    for result in work_on(remembered(), partial(_prune_entry, options), job.reading, job.jobs):
        entry = waiting.popleft()
        if isinstance(result, MemcliError):
            if not isinstance(result, BadEntryError | BudgetError):
                raise result
            over_budget += isinstance(result, BudgetError)
            on_event(result)
            continue
        data, report, new_cuts = result
        on_event(report)
        yield from [data, b"\n"] if options.to else [*source.chunks(offset, entry.start), data]
        offset, any_read = entry.start + len(entry.data), True
        cuts += new_cuts if options.archive and not options.dry_run else ()
        if len(cuts) >= _CUTS_PER_TRANSACTION:
            _flush(cuts)
    if over_budget:
        raise BudgetError(f"{source.name}: nothing was written, since {over_budget:,} of its conversations do not fit")
    if not any_read:
        raise NotTranscriptError(f"{source.name}: holds no conversation in a known format")
    _flush(cuts)
    yield from () if options.to else source.chunks(offset)


def _flush(cuts: list[Cut]) -> None:
    if cuts:
        with _naming_the_way_out():
            archive_cuts(cuts)
        cuts.clear()


@contextmanager
def _naming_the_way_out() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise StoreError(f"{error}; nothing was written. Set MEMCLI_HOME, or use --no-archive") from error
