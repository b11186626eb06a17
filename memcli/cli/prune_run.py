"""Where a prune's transcript, plan and reports go."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from memcli.cli.inputs import past_errors
from memcli.cli.output import console, json_line, note, print_json, progress, warn_of, write_bytes
from memcli.cli.report_files import check_report_path, write_report
from memcli.errors import MemcliError, UsageError
from memcli.formats.source import STDIN, Source
from memcli.library.batch import BadEntryError
from memcli.library.discovery import locate
from memcli.library.prune_files import Event, Job, Output, archive, prune_file, prune_folder, write
from memcli.pruning.report import PruneReport
from memcli.render.text import count
from memcli.system.files import atomic_write, refuse_overwrite


@dataclass(frozen=True)
class Delivery:
    output: Path | None
    report: Path | None
    html: Path | None
    json: bool
    diff: bool


def run(name: str, job: Job, delivery: Delivery) -> None:
    reports = list(filter(None, (delivery.report, delivery.html)))
    written = [path.resolve() for path in filter(None, (delivery.output, *reports))]
    for report in reports:
        check_report_path(str(report), [name])
        if str(report) == STDIN or written.count(report.resolve()) > 1:
            raise UsageError(f"{report}: a report needs a file of its own; --json prints it")
    if str(delivery.output) == STDIN:
        delivery = replace(delivery, output=None)
    has_file = bool(delivery.output or job.in_place or job.options.resumable)
    # Standard output carries one thing: the transcript, or else a view of the plan.
    only_shows = not has_file and (sys.stdout.isatty() or delivery.json or delivery.diff)
    if only_shows:
        job = replace(job, options=replace(job.options, dry_run=True))
    if name != STDIN and Path(name).is_dir():
        _run_folder(Path(name), job, delivery)
    else:
        _run_file(Source.open(locate(name)), job, delivery)
    if only_shows and sys.stdout.isatty() and not {"--dry-run", "--json"} & set(sys.argv):
        words = [*sys.argv[1:], *([] if name in sys.argv else [name]), "-o", _suggested_name(name)]
        note(f"Nothing was written. To write it:\n  memcli {shlex.join(word for word in words if word != '--diff')}")


def _run_file(opened: Source, job: Job, delivery: Delivery) -> None:
    refuse_overwrite(opened.path, delivery.output, delivery.report, delivery.html)
    if opened.stat and os.path.samestat(opened.stat, os.fstat(sys.stdout.fileno())):
        raise UsageError(f"{opened.name} is also standard output; use --in-place to replace it")
    with _reporter(job, delivery) as reporter:
        output = prune_file(opened, job, reporter.add)
        if delivery.html:
            write_report(str(delivery.html), _page(output).encode(errors="replace"))
        if job.redact:
            note(f"{count(output.secrets, 'secret')} redacted; `memcli restore` does not bring any back")
        if not job.options.dry_run:
            _deliver(output, job, delivery)


def _deliver(output: Output, job: Job, delivery: Delivery) -> None:
    if destination := output.path or delivery.output:
        write(output, job, destination)
        if job.options.resumable:
            note(f"wrote {destination}; resume it with:")
            print(output.command, file=sys.stderr if delivery.json or delivery.diff else sys.stdout)
    else:
        archive(output, job, "standard output")
        write_bytes(output.chunks())


def _run_folder(folder: Path, job: Job, delivery: Delivery) -> None:
    if job.options.resumable or job.options.checkpoint or delivery.html:
        raise UsageError("--resumable, --checkpoint and --html need a single transcript, not a folder")
    if not (delivery.output or job.in_place or job.options.dry_run):
        raise UsageError(f"{folder} is a folder; name another with -o, or use --in-place")
    refuse_overwrite(folder, delivery.output)
    with _reporter(job, delivery) as reporter:
        for report in past_errors(prune_folder(folder, delivery.output, job), [str(folder)]):
            reporter.add(report)


def _page(output: Output) -> str:
    from memcli.render.html import prune_page

    if output.pruned is None:
        raise UsageError("--html needs a single transcript, not a dataset")
    return prune_page(output.pruned.report, output.pruned.before, output.pruned.after)


def _suggested_name(name: str) -> str:
    path = Path("transcript.jsonl" if name == STDIN else name)
    return path.name + "-pruned" if path.is_dir() else f"{path.stem}.pruned{path.suffix}"


class _Reporter:
    """Shows each conversation as it is done, and keeps only totals."""

    def __init__(self, job: Job, delivery: Delivery, stack: ExitStack) -> None:
        self._job, self._delivery = job, delivery
        self._report_file = stack.enter_context(atomic_write(delivery.report)) if delivery.report else None
        self._advance = stack.enter_context(progress("Pruning"))
        self._first: PruneReport | None = None
        self._conversations = self._before = self._after = 0

    def add(self, event: Event) -> None:
        if isinstance(event, MemcliError):
            note(f"{'warning' if isinstance(event, BadEntryError) else 'error'}: {event}")
            return
        self._first = self._first or event
        self._conversations += 1
        if self._conversations > 1 and not (self._job.options.dry_run and sys.stdout.isatty()):
            self._advance()
        self._before += event.tokens_before
        self._after += event.tokens_after
        warn_of(event.source, event.faults)
        warn_of(event.source, event.repaired, "repaired")
        for remark in event.notes:
            note(f"{event.place}: {remark}")
        if not event.budget_met:
            note(f"warning: {event.place}: over the budget of {event.budget:,} tokens; what is left is protected")
        if self._report_file:
            self._report_file.write(json_line(event.to_json()))
        if self._delivery.json:
            print_json(event.to_json())
        elif self._delivery.diff or self._job.options.dry_run:
            self._show(event)

    def finish(self) -> None:
        if self._conversations > 1:
            note(f"{self._conversations:,} conversations: {self._before:,} -> {self._after:,} tokens")
        elif self._first and not self._job.options.dry_run:
            note(self._first.summary())

    def _show(self, report: PruneReport) -> None:
        from memcli.render.lines import print_lines
        from memcli.render.pruning import diff_lines, plan_lines

        out = console()
        print_lines(out, diff_lines(report) if self._delivery.diff else plan_lines(report, out.width))


@contextmanager
def _reporter(job: Job, delivery: Delivery) -> Iterator[_Reporter]:
    with ExitStack() as stack:
        reporter = _Reporter(job, delivery, stack)
        yield reporter
    reporter.finish()
