from collections import Counter
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from memcli.cli import options
from memcli.cli.output import STDOUT, check_report_path, console, print_json, print_text, write_report
from memcli.errors import UsageError
from memcli.system.settings import setting

if TYPE_CHECKING:
    from collections.abc import Iterator

    from memcli.cli.results import Skips
    from memcli.operations.check import CheckReport

app = options.new_app()


class FailOn(StrEnum):
    error = "error"
    warning = "warning"


@app.command()
def check(
    files: options.Files = None,
    budget: Annotated[str | None, options.settable("budget", "TOKENS", "Fail if the context is larger.")] = None,
    policy: Annotated[str | None, options.settable("policy", "FILE", "Audit tool calls by this policy.")] = None,
    select: Annotated[list[str] | None, typer.Option(metavar="RULE,...", help="Run only these rules.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="RULE,...", help="Leave these rules out.")] = None,
    fail_on: Annotated[FailOn, typer.Option(help="Exit 1 on a finding of this severity or worse.")] = FailOn.error,
    fail_on_skip: options.FailOnSkip = False,
    github: Annotated[bool, typer.Option("--github", help="Print GitHub Actions annotations.")] = False,
    junit: Annotated[str | None, typer.Option(metavar="FILE", help="Also write JUnit XML; - prints only that.")] = None,
    model: options.Model = None,
    tokenizer: options.Tokenizer = None,
    format: options.Format = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Check transcripts in CI. Exits 1 on an error, and 2 on input that cannot be read.

    \b
    Errors:
      structure   what a provider or client would reject or silently lose
      budget      a context over --budget
      secret      credentials anywhere in the file
      permission  calls that --policy blocks; those to confirm are listed

    \b
    Warnings:
      burst       one step that makes the context jump
      noise       repeated results and reminders; idle tool definitions
      loop        the same failing call, again and again
      conflict    a setting or instruction that is given another value
      poisoning   orders in tool output; names that a summary made up

    \b
    Examples:
      memcli check session.jsonl
      memcli check logs/ --budget 100k --policy policy.toml --github
      memcli check logs/ --fail-on warning --ignore noise --junit report.xml
    """
    from memcli.analysis.tokens import encoding_for
    from memcli.checks.policy import Policy
    from memcli.cli.results import Skips, each_result
    from memcli.operations.check import CheckReadSettings, CheckSettings
    from memcli.system.quantities import parse_tokens

    outputs = [
        name for name, is_chosen in (("json", json), ("github", github), ("junit", junit == STDOUT)) if is_chosen
    ]
    if len(outputs) > 1:
        raise UsageError("choose one of --json, --github and --junit -")
    # A setting such as 25% is meant for `prune`. No transcript is over a share of itself.
    if budget and budget.endswith("%") and budget == setting("budget"):
        budget = None
    settings = CheckSettings(
        select or (),
        ignore or (),
        fail_on.value,
        parse_tokens(budget) if budget else None,
        Policy.load(policy) if policy else None,
        encoding_for(model, tokenizer),
    )
    skips = Skips(fail_on_skip, json)
    reports = each_result(files, settings.check, CheckReadSettings(format), jobs, skips=skips, is_gate=True)
    if junit:
        check_report_path(junit, files)
        reports = _with_junit(reports, skips, junit)
    if not _print(reports, skips, outputs[0] if outputs else "text"):
        raise typer.Exit(1)


def _print(reports: "Iterator[CheckReport]", skips: "Skips", output: str) -> bool:
    """Returns whether every transcript passed. For the `junit` output, `_with_junit` does the printing."""
    from memcli.render.ci import annotations
    from memcli.render.findings import finding_lines, verdict_line
    from memcli.render.lines import print_lines

    out = console(stderr=output != "text")
    severities: Counter[str] = Counter()
    transcripts, passed, all_read = 0, True, False
    try:
        for report in reports:
            transcripts += 1
            passed = passed and report.passed
            severities.update(finding.severity for finding in report.findings)
            if output == "json":
                print_json(report.to_json() | skips.to_json())
            elif output == "github" and report.findings:
                print_text("\n".join(annotations(report)))
            elif output == "text":
                print_lines(out, finding_lines(report, out.width))
        all_read = True
    except typer.Exit as stop:
        passed, all_read = False, _is_only_for_skips(stop)
        raise
    finally:
        if transcripts and output in ("text", "github"):
            print_lines(out, [verdict_line(transcripts, severities, passed, all_read, len(skips.files))])
    return passed


def _with_junit(reports: "Iterator[CheckReport]", skips: "Skips", file: str) -> "Iterator[CheckReport]":
    """The file is written even if an input cannot be read, so that CI does not show an earlier run's."""
    from memcli.render.ci import junit_xml

    seen, all_read = [], False
    try:
        for report in reports:
            seen.append(report)
            yield report
        all_read = True
    except typer.Exit as stop:
        all_read = _is_only_for_skips(stop)
        raise
    finally:
        write_report(file, junit_xml(seen, all_read, skips.files, skips.fail))


def _is_only_for_skips(stop: typer.Exit) -> bool:
    """Reading ends with status 2 if an input could not be read, and with 1 for --fail-on-skip."""
    return stop.exit_code == 1
