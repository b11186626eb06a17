"""The precision of `checkpoint`'s offline rules, against the model-labelled verdicts in recall_extractor.tsv.

A fact is good if it stands alone, is true to the transcript, and would still help after a compaction.
Open tasks, changed files and the last request are copied, not judged, so they are left out.
Facts are named by a hash, so that no transcript text is kept here. Those with no verdict yet are printed.
"""

import argparse
import json
from collections import Counter
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from memcli.errors import InputError
from memcli.memory.facts.extraction import by_rules
from memcli.memory.facts.fact import SESSION_KEYS
from memcli.operations.discovery import files_under
from memcli.reading import load_all


def extracted(folder):
    for file in files_under(folder):
        with suppress(InputError):
            for transcript in load_all(file, history=True):
                yield from ((file, fact) for fact in by_rules(transcript) if fact.get("key") not in SESSION_KEYS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    verdicts = dict(line.split("\t") for line in Path(__file__).with_suffix(".tsv").read_text().splitlines())
    facts = {sha256(fact["text"].encode()).hexdigest()[:12]: (file, fact) for file, fact in extracted(folder)}
    for name, (file, fact) in facts.items():
        if name not in verdicts:
            print(name, f"{file.name}:{fact['line']}", fact["kind"], fact["text"], sep="\t")
    print(json.dumps(Counter(verdicts.get(name, "unlabelled") for name in facts)))


if __name__ == "__main__":
    main()
