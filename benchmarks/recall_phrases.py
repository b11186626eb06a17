"""How often a distinctive three-word phrase, with one typo, puts its source among the top five hits.

A phrase is three words in a row of four or more letters each. It is distinctive if no other message has it.
Messages are drawn evenly from all the transcripts, whatever their role, and all the transcripts are searched at once.
"""

import argparse
import json
import os
import random
import re
import tempfile
from collections import Counter
from pathlib import Path
from string import ascii_lowercase

import memcli

TOP = 5
PHRASE = re.compile(r"(?<![\w\\])(?=([A-Za-z]{4,} [A-Za-z]{4,} [A-Za-z]{4,})\b)")


def phrases_by_message(files):
    found = {}
    for file in files:
        transcript = memcli.load(file, history=True)
        for message in (*transcript.history, *transcript.messages):
            if message.kind != "tools":
                found.setdefault((str(file), message.line), set()).update(PHRASE.findall(message.text))
    return found


def with_typo(phrase, rng):
    """One letter of one word is dropped, doubled, replaced, or swapped with the next."""
    words = phrase.split()
    index = rng.randrange(len(words))
    word = words[index]
    at = rng.randrange(len(word) - 1)
    letter, following = word[at : at + 2]
    slips = {following, letter * 2 + following, rng.choice(ascii_lowercase) + following, following + letter}
    words[index] = word[:at] + rng.choice(sorted(slips - {letter + following})) + word[at + 2 :]
    return " ".join(words)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of transcripts")
    parser.add_argument("--phrases", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    files = sorted(file.resolve() for folder in args.folders for file in folder.glob("*.jsonl"))
    found = phrases_by_message(files)
    messages_with = Counter(phrase for own in found.values() for phrase in set(map(str.lower, own)))
    distinctive = {place: sorted(p for p in own if messages_with[p.lower()] == 1) for place, own in found.items()}
    places = rng.sample([place for place, own in distinctive.items() if own], args.phrases)
    missed = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMCLI_HOME"] = scratch
        for place in places:
            query = with_typo(rng.choice(distinctive[place]), rng)
            if place not in {(hit.source, hit.line) for hit in memcli.recall(query, files, top_k=TOP)}:
                missed.append(query)
    share = round(1 - len(missed) / len(places), 3)
    print(
        json.dumps(
            {"files": len(files), "messages": len(found), "phrases": len(places), "found": share, "missed": missed}
        )
    )


if __name__ == "__main__":
    main()
