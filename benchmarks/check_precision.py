"""The share of `check`'s warnings on a corpus that a user would want.

The labels in check_labels.tsv are model-labelled, from each finding and its evidence. A warning is wanted if it is
true and points at something worth changing. One that has no label counts as unwanted, and is listed.
"""

import argparse
import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

LABELS = Path(__file__).with_name("check_labels.tsv")


def warnings(corpus):
    command = [sys.executable, "-m", "memcli", "check", ".", "--json", "--ignore", "structure,secret"]
    done = subprocess.run(command, cwd=corpus, stdout=subprocess.PIPE, check=True)
    for report in map(json.loads, done.stdout.splitlines()):
        for finding in report["findings"]:
            yield Path(report["source"]).as_posix(), str(finding["line"]), finding["rule"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that the labels' file names are relative to")
    corpus = parser.parse_args().corpus
    with LABELS.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        labels = {(row["file"], row["line"], row["rule"]): row["wanted"] == "yes" for row in rows}
    found, wanted = Counter(), Counter()
    for file, line, rule in warnings(corpus):
        if (file, line, rule) not in labels:
            print(f"no label: {file}:{line} {rule}", file=sys.stderr)
        found.update((rule, "all"))
        if labels.get((file, line, rule)):
            wanted.update((rule, "all"))
    for rule, total in found.most_common():
        print(f"{rule:10} {wanted[rule]:3} of {total:3} {wanted[rule] / total:5.0%}")


if __name__ == "__main__":
    main()
