"""Run the benchmarks and print each figure beside its reference."""

import argparse
import importlib
import os
import platform
import re
import sys
import time
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from bench.rows import Row

STYLES = {"met": "green", "missed": "bold red"}


def available() -> list[str]:
    """Name the modules that define `run()`, unimported, so that a broken one stops no other."""
    return sorted(
        path.stem
        for path in Path(__file__).parent.glob("*.py")
        if re.search(r"^def run\(\)", path.read_text(encoding="utf-8"), re.MULTILINE)
    )


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def measure(name: str) -> list[Row]:
    print(f"{name}: running", file=sys.stderr, flush=True)
    rows, start = [], time.monotonic()
    for row in importlib.import_module(f"bench.{name}").run():
        print(f"  {row.what}: {figure(row.ours)} {row.unit}", file=sys.stderr, flush=True)
        rows.append(row)
    print(f"{name}: done in {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
    return rows


def table(rows: list[Row]) -> Table:
    result = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for title in ("what", "ours", "reference", "unit", "against", "ratio", "mark", ""):
        numeric = title in ("ours", "reference", "ratio")
        result.add_column(title, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        ours, reference, ratio = map(figure, (row.ours, row.reference, row.ratio))
        cells = (row.what, ours, reference, row.unit, row.against, ratio, row.mark, row.verdict)
        result.add_row(*cells, style=STYLES.get(row.verdict))
    return result


def main() -> None:
    names = available()
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(names)}")
    chosen = parser.parse_args().names or names
    if unknown := [name for name in chosen if name not in names]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from: {' '.join(names)}")

    print_rows([row for name in chosen for row in measure(name)])


def print_rows(rows: list[Row]) -> None:
    width = None if sys.stdout.isatty() else 200
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(table(rows))
    console.print(
        f"The ratio is ours / reference. Python {platform.python_version()}, {platform.machine()},"
        f" {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}."
    )


if __name__ == "__main__":
    main()
