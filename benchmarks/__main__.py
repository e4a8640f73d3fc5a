"""Time discrim beside R and its Python peers, in Markdown: python -m benchmarks [WORD ...]"""

import argparse
import sys

from benchmarks import main_races, resources, simulation_race, wide_races
from benchmarks.race import Times, run_race
from discrim.compat.session import r_versions
from discrim.runtime.threads import core_count


def _seconds(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def _ratio(theirs: float, ours: float) -> str:
    ratio = theirs / ours
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.1f}x"


def _row(name: str, times: Times) -> str:
    peers = sorted(times.peers.items(), key=lambda peer: peer[1])
    cells = [
        name,
        _seconds(times.ours),
        _ratio(times.r, times.ours) if times.r else "",
        ", ".join(f"{_ratio(seconds, times.ours)} {peer}" for peer, seconds in peers),
    ]
    trouble = f" DIFFERS from {', '.join(times.disagreements)}" if times.disagreements else ""
    return f"| {' | '.join(cells)} |{trouble}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows whose name has one of these")
    parser.add_argument("--no-r", action="store_true", help="leave R out")
    arguments = parser.parse_args()

    def wanted(name: str) -> bool:
        return not arguments.words or any(word.lower() in name.lower() for word in arguments.words)

    print(core_count(), "cores", "" if arguments.no_r else r_versions(["MASS", "e1071", "gbm"]))
    agreed = True
    for races in (main_races.RACES | simulation_race.RACES, wide_races.RACES):
        print("\n| Work | discrim | Against R | Against Python peers |\n|---|--:|--:|---|")
        for name in filter(wanted, races):
            times = run_race(races[name](), with_r=not arguments.no_r)
            agreed &= not times.disagreements
            print(_row(name, times), flush=True)
    print("\n| Measure | Result |\n|---|---|")
    for name in filter(wanted, resources.MEASURES):
        print(f"| {name} | {resources.MEASURES[name]()} |", flush=True)
    return 0 if agreed else 1


sys.exit(main())
