from pathlib import Path

import click
import msgspec

from hushtrail.cli.output import counting, json_option, say, say_if_local, say_json
from hushtrail.evidence.notes import COSIGNATURE, VerifierKey
from hushtrail.home import system
from hushtrail.home.layout import Home
from hushtrail.verify import Quorum, Report, check_opening, verify_bundle, verify_ledger
from hushtrail.verify.disclosure import Checked, check_disclosure, read_disclosure
from hushtrail.verify.embedded import embedded_disclosure, is_page
from hushtrail.verify.keys import read_key_files
from hushtrail.verify.layout import describe
from hushtrail.verify.report import Problem, Progress, conclude, shown


@click.command("verify")
@click.argument("file", type=Path, required=False)
@click.option("--key", "key_files", type=Path, multiple=True, metavar="FILE",
              help="The public keys to trust. Default: this home's.")  # fmt: skip
@click.option("--witness", "witness_files", type=Path, multiple=True, metavar="FILE",
              help="The keys of witnesses that must have cosigned.")  # fmt: skip
@click.option("--quorum", "needed", type=int, metavar="N", help="How many of them. Default: all.")
@click.option("--deep", is_flag=True, help="Also check each record's own signature.")
@click.option("--ledger", is_flag=True, help="Check this home's whole ledger instead of a bundle.")
@click.option("--record", type=int, metavar="SEQ", help="Also check this record against --content.")
@click.option("--salt", metavar="HEX", help="That record's salt, from `signer reveal`.")
@click.option("--content", type=Path, metavar="FILE", help="What it is said to commit to.")
@click.option("--disclosure", type=Path, metavar="FILE", help="Also check and show these texts.")
@click.option("--commits", metavar="RANGE", help="Also check that it is a receipt for this change.")
@click.option("--markdown", is_flag=True, help="With --commits, print a pull request's summary.")
@json_option
def command(
    file: Path | None,
    key_files: tuple[Path, ...],
    witness_files: tuple[Path, ...],
    needed: int | None,
    deep: bool,
    ledger: bool,
    record: int | None,
    salt: str | None,
    content: Path | None,
    disclosure: Path | None,
    commits: str | None,
    markdown: bool,
    as_json: bool,
) -> None:
    """Check a bundle, with no signer and no network.

    \b
    Exit 0: intact, complete, and signed by a trusted key.
    Exit 1: altered, or not for --commits, --disclosure or --content.
    Exit 2: unreadable, or bad usage.
    Exit 3: intact, but open, with a gap, not seen first-hand, under an unknown key,
            or short of its quorum.
    """
    if ledger == (file is not None):
        raise click.UsageError("Give a bundle, or --ledger.")
    opening = (record, salt, content)
    if opening != (None, None, None) and (ledger or None in opening):
        raise click.UsageError("--record, --salt and --content go together, with a bundle.")
    if (commits is not None and (ledger or content)) or (markdown and (commits is None or as_json)):
        raise click.UsageError("Check a receipt as: verify FILE --commits main..topic [--markdown]")
    if disclosure and (ledger or content or commits is not None):
        raise click.UsageError("Check a disclosure as: verify FILE --disclosure FILE")
    trusted = _trusted(key_files)
    quorum = Quorum.of(read_key_files(witness_files, COSIGNATURE), needed)
    with counting("records checked") as progress:
        if file is None:
            reports = _check_ledgers(trusted, quorum, deep, progress, own_only=not key_files)
            *others, report = sorted(reports, key=lambda each: (0, 3, 1).index(each.exit_code))
            for other in others:  # the worst comes last, and gives the exit code
                _print(other, None, None, as_json)
        else:
            report = verify_bundle(file, trusted, quorum=quorum, deep=deep, progress=progress)
    if file and commits is not None:
        _check_receipt(file, report, commits, markdown, as_json)
        raise SystemExit(report.exit_code)
    opened = None
    if file and record is not None and salt is not None and content and not report.problems:
        opened = check_opening(file, record, _salt(salt), content.read_bytes()).opened
    checked = _check_disclosure(file, disclosure, report) if file else None
    _print(report, record, opened, as_json, checked)
    raise SystemExit(1 if opened == [] else report.exit_code)


def _check_disclosure(file: Path, given: Path | None, report: Report) -> list[Checked] | None:
    """The one that was given, and any that a report carries. An altered one fails the report."""
    if report.problems:
        return None
    texts = [
        read_disclosure(given) if given else None,
        embedded_disclosure(file) if is_page(file) else None,
    ]
    if texts == [None, None]:
        return None
    checked = [each for text in texts if text is not None for each in check_disclosure(file, text)]
    for item, event in checked:
        if event is None:
            place = f"{item.field} of record {item.run_seq} in run {item.run_id[:12]}"
            report.problems.append(
                Problem(shown(f"the disclosed {place} is not what was recorded"))
            )
    if report.problems:
        conclude(report)
        return None
    return checked


def _trusted(key_files: tuple[Path, ...]) -> list[VerifierKey]:
    return read_key_files(key_files or system.trusted_key_files())


def _check_ledgers(
    trusted: list[VerifierKey], quorum: Quorum, deep: bool, progress: Progress, *, own_only: bool
) -> list[Report]:
    """Read the store itself: the signer's word on it is what is being checked."""
    from hushtrail.store.connect import logs_to_check
    from hushtrail.store.head import LatestHead

    say_if_local("`verify --ledger` checks")
    home = Home.default()
    head = LatestHead.read(home.latest_head)  # first, since the log may grow meanwhile
    with logs_to_check(home, own_only=own_only) as stores:
        return [
            verify_ledger(
                str(store.meta("log_id")),
                str(store.meta("vkeys")).split("\n")[0],
                store.all_records(),
                store.checkpoints(),
                trusted,
                cosigned=store.meta("cosigned/0"),
                quorum=quorum,
                deep=deep,
                progress=progress,
                has_gone_back=bool(
                    head
                    and (own_only or head.log_id == store.meta("log_id"))
                    and not head.is_in(store)
                ),
            )
            for store in stores
        ]


def _check_receipt(file: Path, report: Report, commits: str, markdown: bool, as_json: bool) -> None:
    from hushtrail.authorship.change import change_of
    from hushtrail.authorship.receipt import check_receipt
    from hushtrail.authorship.repository import Repository

    change, is_intact = change_of(Repository(Path.cwd()), commits), not report.problems
    statement = check_receipt(file, report, change) if is_intact else None
    predicate = statement.predicate if statement else None
    if markdown:
        from hushtrail.authorship import summary

        for line in summary.markdown(file, report, predicate):
            say(line)
    elif as_json:
        say_json(msgspec.to_builtins(report) | {"receipt": predicate})
    elif is_intact and predicate is None:
        say(f"NO MATCH: the receipt is intact, but it is not for {commits}.")
        for problem in report.problems:
            say(f"  {problem.message}")
    else:
        if predicate:
            lines, added = predicate.lines_by_run(), sum(each.added for each in predicate.files)
            share = f"Runs wrote {lines.total():,} of the {added:,} lines that it adds."
            say(f"MATCH: the receipt is for the change in {commits}. {share}")
        _print(report, None, None, as_json)


def _salt(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise click.UsageError("--salt takes the hex digits that `signer reveal` prints.") from None


def _print(
    report: Report,
    record: int | None,
    opened: list[str] | None,
    as_json: bool,
    checked: list[Checked] | None = None,
) -> None:
    if as_json:
        disclosed = None if checked is None else [each.item for each in checked]
        extras = {"opened": opened, "disclosed": disclosed}
        say_json(msgspec.to_builtins(report) | {k: v for k, v in extras.items() if v is not None})
        return
    if checked is not None:  # first, so that no text can pose as the verdict's last word
        from hushtrail.cli.disclosed import print_disclosed

        print_disclosed(checked)
    if opened == []:
        say(f"NO MATCH: with this salt, record {record} does not commit to this content.")
    elif opened:
        say(f"MATCH: record {record} commits to this content, in {', '.join(opened)}.")
    for line in describe(report):
        say(line)
