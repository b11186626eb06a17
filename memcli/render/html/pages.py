"""Filling the templates."""

import base64
import hashlib
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from memcli.analysis.context import Context
from memcli.analysis.importance import LEVELS
from memcli.checks.rules.table import CheckInput
from memcli.operations.check import CheckSettings, apply_rules, redactor
from memcli.operations.inspect import Inspection, inspect
from memcli.pruning.engine import Pruned
from memcli.pruning.report import PruneReport
from memcli.render.figures import Figure, description, figures
from memcli.render.html.entries import anchors, entries
from memcli.render.html.growth import growth_chart
from memcli.render.text import count, printable, short_number

_MOST_FINDINGS = 200


def inspect_page(report: Inspection, context: Context) -> str:
    """If the transcript was read with its history, the chart goes back past its compactions."""
    return _page("inspect.html", report, context, None, figures=list(figures(report)))


def prune_page(pruned: Pruned) -> str:
    report, before, after = pruned.report, pruned.before, pruned.after
    return _page(
        "prune.html",
        inspect(before),
        before,
        report,
        figures=_prune_figures(report),
        after=inspect(after),
        chart_after=growth_chart(after, [], at_least=before.total),
    )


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


def _page(template: str, report: Inspection, context: Context, prune: PruneReport | None, **values: Any) -> str:
    given = CheckInput(context)
    redact = redactor(given)
    findings = apply_rules(given, CheckSettings().rules, redact)
    listed = entries(context, report.rows, prune.edits if prune else [], redact)
    style, script = (
        files(__package__).joinpath("templates", name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, percent="{:.0%}".format, short=short_number, count=count)
    page = environment.get_template(template).render(
        title=PurePath(report.source).name,
        description=description(report),
        report=report,
        prune=prune,
        chart=growth_chart(context, [finding for finding in findings if finding.rule == "burst"]),
        findings=findings[:_MOST_FINDINGS],
        more_findings=len(findings[_MOST_FINDINGS:]),
        entries=listed,
        anchors=anchors(listed),
        levels=LEVELS,
        style=Markup(style),
        script=Markup(script),
        style_hash=_hash(style),
        script_hash=_hash(script),
        **values,
    )
    return printable(page)


def _hash(code: str) -> str:
    """The content security policy lets the page's own code run, and nothing else."""
    return "sha256-" + base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
