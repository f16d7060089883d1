"""Read the records of a bundle, and check them against the heads in its manifest."""

from hushtrail.evidence.bundle import RECORDS, Manifest
from hushtrail.evidence.rotation import KeyHistory
from hushtrail.verify.archive import Archive, DamagedMember
from hushtrail.verify.lines import LineError, parse_line, parse_respelled_line
from hushtrail.verify.manifest import damaged
from hushtrail.verify.report import MAX_PROBLEMS, Problem, Progress
from hushtrail.verify.walk import Run, Walk, describe_missing


class Scan:
    """One pass over records.jsonl."""

    def __init__(
        self,
        archive: Archive,
        manifest: Manifest,
        history: KeyHistory,
        deep: bool,
        progress: Progress | None,
    ) -> None:
        self.walk = Walk(history, whole_log=manifest.chain, deep=deep)
        self.read_all = False
        self._run_ids = {run.run_id for run in manifest.runs}
        self._respelled: list[Problem] = []
        self._damage: list[Problem] = []
        try:
            self._read(archive, progress)
        except DamagedMember:
            self._damage.append(damaged(RECORDS))
        if self.read_all:
            self._check_heads(manifest)

    def problems(self) -> list[Problem]:
        """Altered records come first, by line, since they are what an edit was for."""
        found = sorted(self.walk.problems, key=lambda problem: problem.line or float("inf"))
        for problem in found:
            problem.member = RECORDS
        return found + self._respelled + self._damage

    def _read(self, archive: Archive, progress: Progress | None) -> None:
        walk, number = self.walk, 0
        for batch in archive.line_batches():
            for line in batch:
                number += 1
                record = parse_line(line)
                if record is not None and record.event:
                    walk.add(record, number)
                else:
                    self._add_unusual(line, number)
                if walk.problems and walk.gave_up:
                    return
            if len(walk.runs) > len(self._run_ids) + MAX_PROBLEMS:
                self._check_runs_are_listed()
                return
            if progress:
                progress(number)
        self.read_all = True

    def _add_unusual(self, line: bytes, number: int) -> None:
        record = parse_line(line)
        if record is None:
            try:
                record = parse_respelled_line(line)
            except LineError as error:
                self.walk.refuse(str(error), number, error.seq)
                return
            if not self._respelled:
                message = "it was rewritten: this is the first line that is not canonical JSON"
                self._respelled.append(Problem(message, RECORDS, number, record.seq))
        if record.event:
            self.walk.add(record, number)
        else:
            self.walk.add_elided(record, number)

    def _check_heads(self, manifest: Manifest) -> None:
        walk = self.walk
        self._check_runs_are_listed()
        for head in manifest.runs:
            if walk.gave_up:
                return
            run = walk.runs.get(head.run_id) or Run.named(head.run_id)
            run.summary.note_erased(head.erased)
            if run.last and not walk.check_signature(run.last, head.run_id):
                continue
            if run.last is None or run.next_seq <= head.run_seq:
                missing = describe_missing(run, head.run_seq + 1, head.seq + 1)
                message = f"the run is cut short: it lacks {missing}"
                walk.report_missing(message, head.leaf, None, head.run_id)
            elif (run.next_seq - 1, run.last[0].seq, run.leaf) != (
                head.run_seq,
                head.seq,
                head.leaf,
            ):
                message = "it is not the last record that the manifest gives for its run"
                walk.report(message, run.last[1], run.last[0].seq, head.run_id)

    def _check_runs_are_listed(self) -> None:
        for run_id, run in self.walk.runs.items():
            if run_id not in self._run_ids and run.last:
                record, line = run.last
                self.walk.report("the manifest does not list its run", line, record.seq, run_id)
