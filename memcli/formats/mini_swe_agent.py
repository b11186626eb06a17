"""mini-swe-agent trajectories: chat messages in a wrapper. Version 1 writes its commands as text."""

from functools import partial

from memcli.formats.base import Format, Sample
from memcli.formats.message_list import insert_message, read_message_list
from memcli.formats.values import as_str


def detect(sample: Sample) -> bool:
    return as_str(sample.envelope.get("trajectory_format")).startswith("mini-swe-agent")


FORMAT = Format(
    "mini-swe-agent", "mini-swe-agent", detect, partial(read_message_list, results_as_user=True), insert_message
)
