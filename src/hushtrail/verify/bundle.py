"""Verify a bundle: the steps under "Verifying a bundle" in docs/format.md."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from hushtrail.evidence.bundle import CHECKPOINT, MANIFEST, PROOFS, RECORDS
from hushtrail.evidence.checkpoints import Checkpoint
from hushtrail.evidence.notes import VerifierKey
from hushtrail.verify.archive import Archive, DamagedMember, Path, open_archive
from hushtrail.verify.embedded import OWN_PAGES, is_page, page_digest
from hushtrail.verify.keys import NO_QUORUM, Quorum, note_cosigners
from hushtrail.verify.lines import read_records
from hushtrail.verify.manifest import (
    Altered,
    check_digests,
    check_listing,
    check_names,
    damaged,
    open_bundle_checkpoint,
    open_manifest,
)
from hushtrail.verify.period import check_period
from hushtrail.verify.proofs import check_proofs
from hushtrail.verify.report import MAX_PROBLEMS, Problem, Progress, Report, conclude, shown
from hushtrail.verify.scan import Scan
from hushtrail.verify.walk import Walk


def verify_bundle(
    path: Path,
    trusted: Sequence[VerifierKey],
    *,
    quorum: Quorum = NO_QUORUM,
    deep: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Check a bundle. Raise HushtrailError if the file is none, or is past a limit.

    `deep` also checks each record's signature, and that its event is canonical.
    """
    report = Report(deep=deep, quorum=quorum.needed)
    with open_archive(path) as archive:
        if is_page(path):
            report.page = "genuine" if page_digest(path) in OWN_PAGES else "unknown"
        report.problems += _first_few(check_names(archive))
        try:
            if MANIFEST in archive:
                _check_contents(archive, trusted, quorum, report, progress)
        except Altered as error:
            report.problems.append(error.problem)
        except DamagedMember as error:
            report.problems.append(damaged(error.member))
        if not report.problems:  # so all that the claims rest on is signed
            report.problems += _first_few(_check_claims(path, archive, report))
    unique = {str(problem): problem for problem in report.problems}
    report.problems = list(unique.values())
    return conclude(report)


def _check_contents(
    archive: Archive,
    trusted: Sequence[VerifierKey],
    quorum: Quorum,
    report: Report,
    progress: Progress | None,
) -> None:
    manifest, history, manifest_problems = open_manifest(archive.read(MANIFEST))
    report.log_id, report.key = manifest.log_id, shown(manifest.key, 400)
    report.trusted = history.is_trusted(len(history.handover_seqs), trusted)
    report.problems += manifest_problems + _first_few(check_listing(archive, manifest))
    if RECORDS not in archive:
        return

    scan = Scan(archive, manifest, history, report.deep, progress)
    if scan.walk.saw_bad_signature and scan.walk.records and not report.deep:
        # Whoever recomputed the chain after an edit left only signatures to show where it began.
        scan = Scan(archive, manifest, history, True, progress)
    walk = scan.walk
    if walk.records or not manifest_problems:  # else it is the manifest's log id that is wrong
        report.problems[:0] = scan.problems()
    report.runs = [run.summary for run in walk.runs.values()]
    report.records, report.elided = walk.records, walk.elided

    unread = None if scan.read_all else RECORDS
    report.problems += _first_few(check_digests(archive, manifest, skip=unread))
    if CHECKPOINT in archive and PROOFS in archive:
        checkpoint = open_bundle_checkpoint(archive.read(CHECKPOINT), history, quorum.witnesses)
        report.checkpoint_size = checkpoint.size
        note_cosigners(report, checkpoint)
        period = check_proofs(archive.read(PROOFS), manifest, checkpoint)
        if period and not report.problems:
            report.period = check_period(period, history.keys[-1], walk.runs.values(), quorum)
        if not walk.problems and scan.read_all:
            report.problems[:0] = _check_whole_log(walk, checkpoint)


def _check_claims(path: Path, archive: Archive, report: Report) -> Iterable[Problem]:
    run_ids = {run.run_id for run in report.runs if run.incidents or run.agent_approvals}
    if not run_ids:
        return ()
    from hushtrail.verify.claims import check_claims  # most bundles need not pay for this import

    return check_claims(
        read_records(path), run_ids, lambda n: archive.read(n) if n in archive else None
    )


def _check_whole_log(walk: Walk, checkpoint: Checkpoint) -> Iterator[Problem]:
    if walk.tree is None:
        return
    if walk.tree.size < checkpoint.size:
        yield Problem("the records from this one on are missing", RECORDS, seq=walk.tree.size)
    elif walk.tree.size > checkpoint.size:
        yield Problem("it was added past the checkpoint", RECORDS, seq=checkpoint.size)
    elif walk.tree.root() != checkpoint.root:
        yield Problem("the records are not those that the checkpoint covers", RECORDS)


def _first_few(problems: Iterable[Problem]) -> list[Problem]:
    return list(islice(problems, MAX_PROBLEMS + 1))
