"""How many of the corpus's probes a small context still answers, with a probe's question as the focus and without.

    uv run python benchmarks/focus.py ../shared [--budgets 2000 4000] [--half 0]

A budget is the room beside what is protected. `others` are the case's other probes, which the focus may push out.
The probes are model-labelled, and are scored as in the shared `bench/handover.py`.
"""

import argparse
import sys
from pathlib import Path
from statistics import fmean

import memcli


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--budgets", type=int, nargs="+", default=[1000, 2000, 4000])
    parser.add_argument("--half", type=int, choices=(0, 1), help="only every second transcript")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.shared / "bench"))
    from handover import answered, probes_by_case
    from retention import budget_of, cases

    probes_of = probes_by_case(arguments.shared / "corpus")
    labelled = [case for case in cases(arguments.shared / "corpus") if case.name in probes_of]
    if arguments.half is not None:
        labelled = labelled[arguments.half :: 2]
    for room in arguments.budgets:
        plain, focused, others = [], [], []
        for case in labelled:
            probes = probes_of[case.name]
            options = {"budget": budget_of(case.past, 0) + room, "archive": False, "best_effort": True}
            plain += answered(probes, memcli.prune(case.past, **options).messages)
            for number, probe in enumerate(probes):
                kept = answered(probes, memcli.prune(case.past, focus=probe["question"], **options).messages)
                focused.append(kept.pop(number))
                others += kept
        shares = f"no focus {fmean(plain):.2f}, focus {fmean(focused):.2f}, others {fmean(others):.2f}"
        print(f"{room:,} tokens, {len(plain)} probes of {len(labelled)} transcripts: {shares}", flush=True)


if __name__ == "__main__":
    main()
