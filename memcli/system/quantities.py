"""Amounts as people type them: `40k`, `25%`."""

import re

from memcli.errors import UsageError

_TOKENS = re.compile(r"(\d{1,15}(?:\.\d+)?) ?([km%]?)")
_MULTIPLIERS = {"": 1, "k": 1_000, "m": 1_000_000}
_MOST_DIGITS = 19


def parse_tokens(amount: float | str, whole: int | None = None) -> int:
    """`8000`, `8,000`, `40k` or `1.5m`; or a share such as `25%`, where there is a `whole` to take it of."""
    amount = int(amount) if isinstance(amount, float) and amount >= 1 else amount
    plain = re.sub(r"(?<=\d)[,_](?=\d{3}(?!\d))", "", str(amount).strip().lower())
    if match := _TOKENS.fullmatch(plain):
        number, unit = float(match[1]), match[2]
        if unit == "%":
            if whole is not None and 0 < number <= 100:
                return int(whole * number / 100)
        elif unit or "." not in plain:
            return round(number * _MULTIPLIERS[unit])
    forms = "8000 or 40k" if whole is None else "8000, 40k or 25%"
    raise UsageError(f"{amount!r} is not a number of tokens; write it like {forms}")


def short_tokens(tokens: int) -> str:
    """As `parse_tokens` reads it, to the nearest thousand."""
    return f"{round(tokens / 1000):,}k" if tokens >= 1000 else str(tokens)


def count(number: int, noun: str) -> str:
    """Such as `1 step` or `1,200 steps`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def parse_count(text: str, flag: str) -> int:
    if not (text.isdecimal() and len(text) <= _MOST_DIGITS):
        raise UsageError(f"{flag} takes a whole number of 0 or more, not {text!r}")
    return int(text)
