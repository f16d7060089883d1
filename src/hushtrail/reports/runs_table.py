"""The table of `hushtrail runs`."""

from collections.abc import Iterable, Iterator, Mapping

from rich.cells import cell_len
from rich.text import Text

from hushtrail.evidence.events import how_erased
from hushtrail.protocol.requests import RunInfo
from hushtrail.reports.values import counted, elapsed, joined, local_time, short_id, words

_TITLES = ("RUN", "STARTED", "PRINCIPAL", "AGENT", "LASTED", "CALLS", "DIRECTORY", "TITLE", "NOTES")
_IF_ANY = ("PRINCIPAL", "TITLE", "NOTES")
_RIGHT_ALIGNED = ("LASTED", "CALLS")
_WIDEST_COLUMN = 40  # a longer cell is shown whole, but does not push the other rows aside


def run_lines(runs: Iterable[RunInfo], held: Mapping[str, int] = {}) -> Iterator[Text]:
    """Yield a heading and a line for each run, in the order given. No runs, no lines."""
    runs = list(runs)
    principals = {run.principal for run in runs if run.principal}
    is_one_local_user = len(principals) == 1 and min(principals).startswith("uid:")
    rows = [_cells(run, held.get(run.run_id, 0), not is_one_local_user) for run in runs]
    if not rows:
        return
    shown = [
        n for n, title in enumerate(_TITLES) if title not in _IF_ANY or any(r[n] for r in rows)
    ]
    titles = [_TITLES[n] for n in shown]
    rows = [[Text(title, "dim") for title in titles], *([row[n] for n in shown] for row in rows)]
    widths = [
        min(_WIDEST_COLUMN, max(cell_len(cell.plain) for cell in column))
        for column in zip(*rows, strict=True)
    ]
    for row in rows:
        for title, cell, width in zip(titles, row, widths, strict=True):
            pad = cell.pad_left if title in _RIGHT_ALIGNED else cell.pad_right
            pad(max(0, width - cell.cell_len))
        line = Text("  ").join(row)
        line.rstrip()
        yield line


def _cells(run: RunInfo, held: int, names_principal: bool) -> list[Text]:
    started, origin = local_time(run.started), words(run.origin)
    if run.ended is None:
        lasted = Text("open", "green")
    else:
        lasted = Text(elapsed(started, local_time(run.ended)))
    agent, title = words(run.agent), Text(words(run.title))
    title.truncate(_WIDEST_COLUMN, overflow="ellipsis")
    return [
        Text(short_id(run.run_id), "cyan"),
        Text(f"{started:%Y-%m-%d %H:%M}" if started else ""),
        Text(words(run.principal) if names_principal else ""),
        Text(joined(agent, "" if origin in ("", "hook", agent) else f"({origin})", by=" ")),
        lasted,
        Text(f"{run.calls:,}"),
        Text(words(run.cwd)),
        title,
        Text(", ").join(_notes(run, held)),
    ]


def _notes(run: RunInfo, held: int) -> Iterator[Text]:
    if held:
        yield Text(f"{held:,} held for approval", "bold yellow")
    if gaps := run.gaps:
        yield Text(counted(gaps, "gap"), "bold yellow")
    if incidents := run.incidents:
        yield Text(counted(incidents, "incident"), "bold red")
    if denied := run.denied:
        yield Text(f"{denied:,} denied", "bold red")
    if failed := run.failed:
        yield Text(f"{failed:,} failed", "red")
    if run.late:
        yield Text(f"{run.late:,} late", "yellow")
    if run.erased:
        yield Text(how_erased(run.erased), "dim")
    if run.continues:
        yield Text(f"continues {short_id(run.continues)}", "dim")
