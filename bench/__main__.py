"""Time loofit beside its peers, and print each ratio against its target."""

from __future__ import annotations

import argparse
from pathlib import Path

from bench import linear
from bench.report import Report

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--filter", default="", help="a regular expression for the names to run")
parser.add_argument("--chart", type=Path, help="draw the main ratios into this file")
arguments = parser.parse_args()

report = Report(arguments.seed, arguments.filter)
for section in (linear,):
    section.run(report)
print(f"\nMissed: {', '.join(report.missed) or 'nothing'}")
