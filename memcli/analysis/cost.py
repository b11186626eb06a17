"""What the billed usage costs at list prices, from the data that genai-prices bundles."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from memcli.analysis.usage import billed_passes
from memcli.model import Message, Transcript
from memcli.system.times import read_moment

_BEDROCK_ID = re.compile(r"(?:[a-z-]+\.)?[a-z]{2,}(?:21)?\.[a-z]")
"""A maker, perhaps after a region, and then the model: `us.anthropic.claude-...`."""
_HOST = re.compile(r"^[a-z-]+:(?=[a-z])")
"""As in `bedrock:us.anthropic...` or `openai:gpt-5`."""


class Cost(NamedTuple):
    by_model: dict[str, float]
    """US dollars."""
    unpriced: dict[str, int]
    """The number of requests to each model that has no known price."""

    @property
    def usd(self) -> float | None:
        return round(sum(self.by_model.values()), 6) if self.by_model else None

    def to_json(self) -> dict[str, Any]:
        return {"usd": self.usd, **self._asdict()}


def cost_of(transcript: Transcript, model: str = "") -> Cost:
    """Each request is priced alone, since long prompts cost more a token. `model` is for requests that name none."""
    from genai_prices import Usage, calc_price

    started = _start(transcript.messages)
    dollars: dict[str, float] = {}
    unpriced: Counter[str] = Counter()
    for request in billed_passes(transcript.requests):
        name = request.model or model or transcript.session.model or "unknown"
        usage = Usage(
            input_tokens=request.input,
            output_tokens=request.output,
            cache_read_tokens=request.cache_read,
            cache_write_tokens=request.cache_write,
            cache_write_1h_tokens=request.cache_write_1h,
        )
        short = _HOST.sub("", name.rpartition("/")[2])
        provider = "aws" if _BEDROCK_ID.match(short) else None
        try:
            price = calc_price(usage, short, provider_id=provider, genai_request_timestamp=started).total_price
        except (LookupError, ValueError):  # An unknown model, or more cached tokens than input.
            unpriced[name] += 1
        else:
            dollars[name] = dollars.get(name, 0) + float(price)
    return Cost({name: round(amount, 6) for name, amount in dollars.items()}, dict(unpriced))


def _start(messages: Sequence[Message]) -> datetime | None:
    """Prices change, so those of the session's own day apply."""
    return read_moment(next((message.timestamp for message in messages if message.timestamp), None))
