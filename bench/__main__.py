"""Time loofit beside its peers, and print each ratio against its target."""

from __future__ import annotations

import argparse
from pathlib import Path

from bench import (
    bands,
    blocks,
    breadth,
    calls,
    chart,
    ensembles,
    families,
    field,
    frames,
    kernel,
    linear,
    machine,
)
from bench.report import Report


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--filter", default="", help="a regular expression for the names to run")
    parser.add_argument("--chart", type=Path, help="draw the headline ratios into this file")
    arguments = parser.parse_args()
    report = Report(arguments.seed, arguments.filter)
    for section in (
        machine,  # First, since a process that has made a fit keeps its instruction set.
        linear,
        field,
        families,
        frames,
        kernel,
        ensembles,
        bands,
        breadth,
        calls,
        blocks,
    ):
        section.run(report)
    print(f"\nMissed: {'; '.join(report.missed) or 'nothing'}")
    if arguments.chart:
        chart.draw(report.ratios, arguments.chart)


if __name__ == "__main__":
    main()
