"""Measure Hushtrail on a folder of real transcripts. Nothing in them is run."""

import argparse
import importlib
import sys
from pathlib import Path

from bench.__main__ import print_rows
from bench.real.corpus import Corpus

MEASURES = ("outcomes", "findings", "stops", "exposure", "usage", "shield")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.real", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="CORPUS")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(MEASURES)}")
    parser.add_argument("--list", action="store_true", help="also print each case that counts")
    options = parser.parse_args()
    if unknown := set(options.names) - set(MEASURES):
        parser.error(f"no measure is named {min(unknown)}; choose from: {' '.join(MEASURES)}")

    rows = []
    with Corpus(options.folder) as corpus:
        if not corpus.files:
            parser.error(f"{options.folder} holds no transcripts; name a folder of .jsonl files")
        for name in options.names or MEASURES:
            print(f"{name}: running", file=sys.stderr, flush=True)
            measure = importlib.import_module(f"bench.real.{name}")
            rows += measure.run(corpus, print if options.list else lambda case: None)
    print_rows(rows)


if __name__ == "__main__":
    main()
