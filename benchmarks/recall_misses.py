"""What `recall` gives for questions about subjects that the transcripts never mention.

The subjects and the questions are invented. A subject is left out if any file holds it, in any case.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path
from statistics import fmean

import memcli

TOP = 5
SUBJECTS = """kubernetes terraform kafka cassandra rabbitmq elasticsearch memcached ansible jenkins grafana snowflake
    keycloak zookeeper haproxy airflow mongodb clickhouse salesforce twilio pagerduty hibernate flutter"""
QUESTIONS = {
    "only the subject": ("did we decide to use {}", "what did I say about {} last time", "have we ever tried {}?"),
    "with common words": (
        "why did the {} upgrade fail",
        "how is {} configured in production",
        "what was the {} connection error",
        "which {} version do we run",
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of transcripts")
    files = sorted(file for folder in parser.parse_args().folders for file in folder.glob("*.jsonl"))
    everything = b"".join(file.read_bytes().lower() for file in files)
    subjects = [subject for subject in SUBJECTS.split() if subject.encode() not in everything]
    report = {"subjects": len(subjects)}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMCLI_HOME"] = scratch
        for style, questions in QUESTIONS.items():
            answers = [memcli.recall(own.format(subject), files, TOP) for own in questions for subject in subjects]
            report[style] = {
                "no hit": round(fmean(not hits for hits in answers), 3),
                "characters": round(fmean(sum(len(hit.text) for hit in hits) for hits in answers)),
            }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
