"""Where a prune's transcript, plan and reports go."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import typer

from memcli.cli.output import (
    check_report_path,
    console,
    json_line,
    note,
    print_json,
    progress,
    warn_of,
    write_bytes,
    write_report,
)
from memcli.cli.results import Skips, past_errors
from memcli.errors import BudgetError, MemcliError, UsageError
from memcli.jsonfile.source import STDIN, Source
from memcli.operations.batch import BadRowError, Skipped
from memcli.operations.discovery import locate
from memcli.operations.prune import store_facts
from memcli.operations.prune_files import Event, archive, output_of, prune_file, prune_folder, write
from memcli.operations.redact import Redaction, without_secrets
from memcli.pruning.engine import Pruned
from memcli.pruning.report import PruneReport
from memcli.pruning.settings import PruneSettings
from memcli.system.files import atomic_write, refuse_overwrite
from memcli.system.quantities import count
from memcli.system.streams import is_output_abandoned

Display = Literal["plan", "diff", "json"]


def run(name: str, settings: PruneSettings, display: Display, skips: Skips) -> None:
    for path in filter(None, (settings.report, settings.html)):
        check_report_path(str(path), [name])
    status = 0
    with ExitStack() as stack:
        if name != STDIN and Path(name).is_dir():
            refuse_overwrite(Path(name), settings.output)
            events = prune_folder(Path(name), settings)
            reporter = _Reporter(settings, display, skips, stack)
            try:
                for event in past_errors(reporter.without_redactions(events), [name], skips):
                    reporter.add(event)
            except typer.Exit as stop:  # The other files were written, so the report and the totals are still due.
                status = stop.exit_code
        else:
            opened = Source.open(locate(name))
            refuse_overwrite(opened.path, settings.output, settings.report, settings.html)
            reporter = _Reporter(settings, display, skips, stack)
            _run_file(opened, settings, display, reporter)
            status = 1 if reporter.has_missed_budget else 0
    reporter.finish()
    if status:
        raise typer.Exit(status)


def suggest_writing(typed: list[str], name: str) -> None:
    path = Path("transcript.jsonl" if name == STDIN else name)
    output = path.name + "-pruned" if path.is_dir() else f"{path.stem}.pruned{path.suffix}"
    words = [*(word for word in typed if word != "--diff"), "-o", output]
    note(f"Nothing was written. To write it:\n  memcli {shlex.join(words)}")


def _run_file(opened: Source, settings: PruneSettings, display: Display, reporter: "_Reporter") -> None:
    if opened.stat and os.path.samestat(opened.stat, os.fstat(sys.stdout.fileno())):
        raise UsageError(f"{opened.name} is also standard output; use --in-place to replace it")
    original, earlier, redaction = without_secrets(opened, settings)
    result = prune_file(original, settings, reporter.add)
    if settings.html and isinstance(result, Pruned):
        from memcli.render.html.pages import prune_page

        write_report(str(settings.html), prune_page(result, settings).encode(errors="replace"))
    if not settings.dry_run:
        _write(opened, original, earlier, result, settings, display)
        if settings.checkpoint and isinstance(result, Pruned):
            store_facts(result, settings)
    if redaction:
        reporter.redactions.append(redaction)


def _write(
    opened: Source,
    original: Source,
    earlier: list[Source],
    result: Pruned | Source,
    settings: PruneSettings,
    display: Display,
) -> None:
    if settings.resumable and isinstance(result, Pruned) and result.path:
        write(opened, original, result, settings, result.path, earlier)
        note(f"wrote {result.path}; resume it with:")
        print(result.resume_command, file=sys.stdout if display == "plan" else sys.stderr)
    elif path := opened.path if settings.in_place else settings.output:
        write(opened, original, result, settings, path, earlier)
    else:
        redirected = Path("/dev/stdout").resolve()  # On Linux, the file after the shell's `>`.
        is_named = redirected.is_file() and not redirected.is_relative_to("/dev")
        archive(original, result, settings, str(redirected) if is_named else "standard output", earlier)
        output = output_of(result)
        write_bytes(output.as_saved(output.chunks()))


class _Reporter:
    """Shows each conversation as it is done, and keeps only totals."""

    def __init__(self, settings: PruneSettings, display: Display, skips: Skips, stack: ExitStack) -> None:
        self._is_dry_run, self._display, self._skips = settings.dry_run, display, skips
        self._report_file = stack.enter_context(atomic_write(settings.report)) if settings.report else None
        self._advance = stack.enter_context(progress("Pruning"))
        self._first: PruneReport | None = None
        self._conversations = self._before = self._after = 0
        self.redactions: list[Redaction] = []
        self.has_missed_budget = False

    def without_redactions(self, events: Iterable[Event | Skipped | Redaction]) -> Iterator[Event | Skipped]:
        for event in events:
            if isinstance(event, Redaction):
                self.redactions.append(event)
            else:
                yield event

    def add(self, event: Event) -> None:
        if isinstance(event, MemcliError):
            self.has_missed_budget = self.has_missed_budget or isinstance(event, BudgetError)
            note(f"{'warning' if isinstance(event, BadRowError) else 'error'}: {event}")
            return
        self._first = self._first or event
        self._conversations += 1
        if self._conversations > 1 and not (self._is_dry_run and sys.stdout.isatty()):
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
            self._report_file.write(json_line(event.to_json() | self._skips.to_json()))
        if self._display == "json":
            print_json(event.to_json() | self._skips.to_json())
        elif self._display == "diff" or self._is_dry_run:
            self._show(event)

    def finish(self) -> None:
        if self.redactions:
            self._count_secrets()
        if self._conversations > 1:
            note(f"{self._conversations:,} conversations: {self._before:,} -> {self._after:,} tokens")
        elif self._first and not (self._is_dry_run or is_output_abandoned()):
            note(self._first.summary())

    def _count_secrets(self) -> None:
        files = self.redactions
        done = count(sum(file.secrets for file in files), "secret") + (" would be" if self._is_dry_run else "")
        where = f" in {sum(file.secrets > 0 for file in files):,} of {len(files):,} files" if len(files) > 1 else ""
        promise = "; `memcli restore` does not bring any back" if all(file.is_final for file in files) else ""
        note(f"{done} redacted{where}{promise}")
        if archived := sum(file.archived for file in files):
            note(
                f"warning: the archive still holds {count(archived, 'secret')} from earlier prunes, which `show` and"
                " `recall` can print until `memcli memory gc` expires those"
            )

    def _show(self, report: PruneReport) -> None:
        from memcli.render.lines import print_lines
        from memcli.render.pruning import diff_lines, plan_lines

        out = console()
        print_lines(out, diff_lines(report) if self._display == "diff" else plan_lines(report, out.width))
