"""A stretch of time, from its two ends as people type them."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from memcli.errors import UsageError
from memcli.system.times import parse_moment, stamp

DAYS_AGO = {"today": 0, "yesterday": 1}


def ends_in(question: str) -> tuple[str, str]:
    """The `since` and `until` of the days that a question names, as `period` takes them. Empty if it names none."""
    days = re.findall(rf"\b(?:{'|'.join(DAYS_AGO)}|\d{{4}}-\d\d-\d\d)\b", question.lower())
    if not days:
        return "", ""
    days.sort(key=lambda day: _start_and_end(day, None))
    words = set(question.lower().split())
    since = "" if words & {"before", "until"} else days[0]
    until = "" if words & {"since", "after"} else days[-1]
    return since, until


def period(since: str | datetime | None, until: str | datetime | None, zone: tzinfo | None) -> tuple[str, str]:
    """Its first moment and the moment after its last, as stamps. An end that is not given is empty.

    A day counts whole at either end. Dates and times are in `zone`, or in the machine's if that is None. `today` and
    `yesterday` are always in the machine's.
    """
    try:
        first = stamp(_start_and_end(since, zone)[0]) if since else ""
        after = stamp(_start_and_end(until, zone)[1]) if until else ""
    except OverflowError:
        raise UsageError("that time is beyond the calendar") from None
    if first and after and first >= after:
        raise UsageError(f"the time from {since} until {until} ends before it starts")
    return first, after


def _start_and_end(when: str | datetime, zone: tzinfo | None) -> tuple[datetime, datetime]:
    if isinstance(when, datetime):
        return when, when
    text = when.strip()
    if text.lower() in DAYS_AGO:
        return _whole_day(date.today() - timedelta(days=DAYS_AGO[text.lower()]), None)
    try:
        return _whole_day(date.fromisoformat(text), zone)
    except (ValueError, OverflowError):
        pass
    try:
        moment = datetime.fromisoformat(text)
        moment = moment.replace(tzinfo=moment.tzinfo or zone).astimezone()
    except (ValueError, OverflowError):
        moment = parse_moment(text)
    return moment, moment


def _whole_day(day: date, zone: tzinfo | None) -> tuple[datetime, datetime]:
    start = datetime.combine(day, time(), zone)
    return start.astimezone(), (start + timedelta(days=1)).astimezone()
