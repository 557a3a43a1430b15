"""`make faults`: strikes a seeded schedule of faults, checks each round, and prints what was survived."""

import argparse
import itertools
import random
import shutil
import sys
import tempfile
import traceback
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from tests.faults import stages
from tests.faults.endings import ENDINGS, end
from tests.faults.faults import PROXIED, REPLICATED
from tests.faults.rounds import playing
from tests.support.checker import Findings

ROUND_FAULTS = 20
STAGES = [(stages.replicated, REPLICATED, 0.3), (stages.proxied, PROXIED, 0.7)]


@dataclass
class Outcome:
    """One round's. A fault is survived only if its whole round passes the checker."""

    seconds: list[tuple[str, float | None]] = field(default_factory=list)
    findings: Findings = field(default_factory=Findings)


def deal(names, chance):
    """Every fault comes once before any comes again."""
    while True:
        yield from chance.sample(names, len(names))


def play(stage, faults, names, ending, folder, seed):
    outcome = Outcome()

    def strike(name, fault):
        outcome.seconds.append((name, None))
        print(f"{folder.name}: {name}", file=sys.stderr)
        outcome.seconds[-1] = (name, fault())

    try:
        with playing(stage, folder, seed) as round_:
            for name in names:
                strike(name, lambda name=name: faults[name](round_))
                round_.settle()
            outcome.findings = round_.check()
            strike(ending, lambda: end(round_, ENDINGS[ending]))
    except Exception:
        outcome.findings.wrong.append(traceback.format_exc())
    print(f"{folder.name}: {len(outcome.findings.problems)} problems", file=sys.stderr)
    for problem in outcome.findings.problems[:10]:
        print(f"{folder.name}: FAILED: {problem}", file=sys.stderr)
    return outcome


def run(options, folder):
    chance, endings = random.Random(options.seed), itertools.cycle(ENDINGS)
    for set_up, faults, share in STAGES:
        names = [name for name in faults if any(text in name for text in options.only or [""])]
        left = round(options.faults * share) if names else 0
        deck, rounds = deal(names, chance), itertools.count(1)
        while left > 0:
            here = folder / f"{set_up.__name__}-{next(rounds)}"
            hand = list(itertools.islice(deck, min(left, ROUND_FAULTS - 1)))
            left -= len(hand) + 1
            with set_up(here) as stage:
                yield play(stage, faults, hand, next(endings), here, chance.random())


def report(outcomes):
    rows = defaultdict(list)
    for outcome in outcomes:
        for name, seconds in outcome.seconds:
            rows[name.partition(":")[0]].append((not outcome.findings.problems, seconds))
    print("| Fault | Struck | Survived | Median recovery | Longest |\n|---|--:|--:|--:|--:|")
    for name, strikes in sorted(rows.items()):
        timed = [seconds for _, seconds in strikes if seconds is not None]
        times = f"{median(timed):.1f} s | {max(timed):.1f} s" if timed else "- | -"
        print(f"| {name} | {len(strikes)} | {sum(survived for survived, _ in strikes)} | {times} |")
    rounds = [outcome.findings for outcome in outcomes]
    records, updates = sum(one.records for one in rounds), sum(one.updates for one in rounds)
    print(f"\n{sum(map(len, rows.values()))} faults, {records:,} records in, {updates:,} updates out")
    for harm in ("lost", "repeated", "wrong"):
        print(f"{harm.capitalize()}: {sum(len(getattr(one, harm)) for one in rounds)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", metavar="TEXT", help="only faults with this in their name")
    folder = Path(tempfile.mkdtemp(prefix="gradewire-faults-"))
    outcomes = list(run(parser.parse_args(), folder))
    report(outcomes)
    if not outcomes or any(outcome.findings.problems for outcome in outcomes):
        sys.exit(f"The run failed. Its logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
