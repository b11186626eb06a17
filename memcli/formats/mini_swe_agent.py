"""mini-swe-agent trajectories: chat messages in a wrapper. Version 1 writes its commands as text."""

from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.message_list import CHAT_FIELDS, add_results, insert_message, read_message_list
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import as_str


def detect(sample: Sample) -> bool:
    return as_str(sample.envelope.get("trajectory_format")).startswith("mini-swe-agent")


def read(document: Document, log: Log) -> None:
    # Later versions can call tools natively, and then a user message is a person's.
    read_message_list(document, log, results_as_user=document.envelope.get("trajectory_format") == "mini-swe-agent-1")


FORMAT = Format("mini-swe-agent", "mini-swe-agent", detect, read, insert_message, add_results, **CHAT_FIELDS)
