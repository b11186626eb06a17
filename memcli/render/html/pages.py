"""Filling the templates."""

import base64
import hashlib
import os
import shlex
from dataclasses import replace
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from memcli.analysis.context import Context
from memcli.analysis.previews import as_typed, preview
from memcli.analysis.tasks import Task, final_answer
from memcli.analysis.weights import LEVELS
from memcli.checks.rules.table import CheckInput
from memcli.operations.check import CheckSettings, apply_rules, redactor
from memcli.operations.inspect import Inspection, inspect
from memcli.pruning.engine import Pruned
from memcli.pruning.report import PruneReport
from memcli.pruning.settings import PruneSettings
from memcli.reading import FileTranscript
from memcli.render.figures import Figure, description, figures, money
from memcli.render.html.entries import PAGE_CHARS, Redact, entries
from memcli.render.html.growth import growth_chart
from memcli.render.html.links import Links
from memcli.render.text import printable, short_number
from memcli.system.quantities import count

_MOST_FINDINGS = 200


def inspect_page(report: Inspection, context: Context) -> str:
    """If the transcript was read with its history, the chart goes back past its compactions."""
    return _page("inspect.html", report, context, None, figures=list(figures(report)), show_file=_file(context))


def prune_page(pruned: Pruned, settings: PruneSettings | None = None) -> str:
    is_dry_run = bool(settings and settings.dry_run)
    # With these settings the page's steps are not those that the file will have.
    is_renumbered = settings and (settings.to or settings.repair or (settings.in_place and not is_dry_run))
    return _page(
        "prune.html",
        inspect(pruned.before),
        pruned.before,
        pruned,
        figures=_prune_figures(pruned.report),
        after=inspect(pruned.after),
        show_file="" if is_renumbered else _file(pruned.before),
        is_dry_run=is_dry_run,
        is_archived=not is_dry_run and (settings is None or settings.archive),
    )


def _file(context: Context) -> str:
    """The transcript as an argument of `show`, from any folder. Empty if it came through a pipe."""
    path = context.transcript.document.source.path if isinstance(context.transcript, FileTranscript) else None
    return shlex.quote(str(path.absolute())) if path else ""


def _prune_figures(report: PruneReport) -> list[Figure]:
    saved = 1 - report.tokens_after / max(report.tokens_before, 1)
    cuts = f"{report.messages_removed:,} removed, {report.messages_shortened:,} shortened"
    found = [
        Figure("Tokens", f"{report.tokens_before:,} → {report.tokens_after:,}", f"{saved:.0%} fewer"),
        Figure("Messages", f"{report.messages_before:,} → {report.messages_after:,}", cuts),
    ]
    if report.budget is not None:
        found.append(Figure("Budget", count(report.budget, "token"), "met" if report.budget_met else "not met"))
    if first := report.first_change:
        cached = f"the prompt cache holds for {count(first.tokens_before_it, 'token')}"
        found.append(Figure("First change", f"step {first.step:,}", cached))
    return found


def _page(template_name: str, report: Inspection, context: Context, pruned: Pruned | None, **values: Any) -> str:
    given = CheckInput(context)
    redact = redactor(given)
    findings = apply_rules(given, CheckSettings().rules, redact)
    listed = entries(context, pruned, redact)
    links = Links(listed)
    if pruned:
        remaining = (entry.number for entry in listed if entry.action != "removed")
        numbers = dict(zip(pruned.after.transcript.messages, remaining, strict=False))
        values["chart_after"] = growth_chart(pruned.after, numbers, [], at_least=context.total)
    # A request is redacted before it is shortened, so that no credential is left half shown.
    requests = (task.request and preview(redact(as_typed(task.request))) for task in context.tasks)
    tasks = [row._replace(request=request) for row, request in zip(report.tasks, requests, strict=True)]
    shown = findings[:_MOST_FINDINGS]
    style, script = _asset("page.css"), _asset("page.js")
    template = _environment(redact, links).get_template(template_name)
    page = template.render(
        title=PurePath(report.source).name,
        description=description(report),
        report=replace(report, tasks=tasks),
        prune=pruned and pruned.report,
        chart=growth_chart(context, links.of_message, [finding for finding in findings if finding.rule == "burst"]),
        findings=list(zip(shown, links.of_findings(shown, given.leaks), strict=True)),
        answers=[_entry_of_answer(task, links) for task in context.tasks],
        more_findings=len(findings) - len(shown),
        entries=listed,
        links=links,
        kinds=list(dict.fromkeys([*report.by_kind, *(entry.row.kind for entry in listed)])),
        shortened=sum(entry.chars_left_out > 0 for entry in listed),
        page_chars=PAGE_CHARS,
        levels=LEVELS,
        style=Markup(style),
        script=Markup(script),
        style_hash=_hash(style),
        script_hash=_hash(script),
        **values,
    )
    return printable(page)


def _asset(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text("utf-8")


def _environment(redact: Redact, links: Links) -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, percent="{:.0%}".format, short=short_number, count=count)
    environment.filters.update(money=money, redact=redact, steps=links.steps_in, file_name=os.path.basename)
    return environment


def _entry_of_answer(task: Task, links: Links) -> int:
    """The number of the task's last answer in the list, or zero."""
    for step in reversed(task.steps):
        if answer := final_answer(step):
            return links.of_message.get(answer, 0)
    return 0


def _hash(code: str) -> str:
    """The content security policy lets the page's own code run, and nothing else."""
    return "sha256-" + base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
