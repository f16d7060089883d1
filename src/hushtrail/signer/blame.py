"""Find the edits whose lines stand in a file."""

import posixpath
from collections.abc import Iterable, Iterator

import msgspec

from hushtrail.changes.diff import differences, lines_of
from hushtrail.changes.edits import holds_secrets
from hushtrail.changes.fingerprints import FileLines
from hushtrail.errors import HushtrailError
from hushtrail.hook.tree import MAX_FILE_BYTES
from hushtrail.protocol import requests
from hushtrail.scrub import Scrubber
from hushtrail.signer.access import Caller
from hushtrail.signer.edits import SEALED_AS, Fingerprinted
from hushtrail.signer.older_edits import damaged_items
from hushtrail.signer.policies import Policies
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs
from hushtrail.store.edits import Sealed
from hushtrail.store.runs import RunRow
from hushtrail.vault.items import decrypt
from hushtrail.vault.keyring import RunKeys

_MAX_EDITS = 5000  # the newest, of the files of one name
_MAX_CREATIONS = 300
_MIN_RENAMED = 3  # lines

_Decoder = msgspec.msgpack.Decoder(Fingerprinted)


class EditFinder:
    def __init__(self, storage: Storage, runs: Runs, policies: Policies) -> None:
        self._storage = storage
        self._runs = runs
        self._policies = policies

    def find_edits(self, caller: Caller, request: requests.FindEdits) -> requests.FoundEdits:
        if len(request.text) > MAX_FILE_BYTES or not request.paths:
            raise HushtrailError("blame takes a named file of up to 1 MiB.", "too_large")
        if holds_secrets(request.paths[0]):
            problem = "that file holds secrets, so its lines are never fingerprinted."
            raise HushtrailError(f"{problem} `hushtrail diff` says if a run changed it.", "secret")
        storage, edits = self._storage, self._storage.store.edits
        ids = storage.keyring.ids.of_tenant(caller.tenant)
        custom = self._policies.load(storage.config.policy).policy.custom_scrub
        raw = lines_of(request.text)
        lines = _line_for_line(raw, lines_of(Scrubber(custom).text(request.text).text))
        file = FileLines(lines, ids.line_key)
        search = _Search(storage, self._runs, caller, file)
        creations = edits.creations_before(int(request.born * 1000), _MAX_CREATIONS)
        earlier = [
            found.writing.path
            for edit, found in search.among(creations)
            if _MIN_RENAMED <= len(found.lines) > sum(sum(h.added) for h in edit.hunks) / 2
        ]
        names = {posixpath.basename(path) for path in (*request.paths, *earlier)}
        rows = (edits.named(ids.of_file_name(name), _MAX_EDITS) for name in names)
        found = [each for named in rows for _, each in search.among(named)]
        runs = {each.run_id: search.rows[each.run_id] for each in found}
        shown = {
            n: line for n, (line, own) in enumerate(zip(lines, raw, strict=True)) if line != own
        }
        damaged = {
            run_id: run_seq
            for run_id, run_seq in damaged_items(storage.store).items()
            if (row := storage.store.runs.get(run_id)) and _may_blame(caller, row)
        }
        writers = [*map(self._about, runs.values())]
        return requests.FoundEdits(found, writers, earlier, shown, damaged)

    def _about(self, row: RunRow) -> requests.Writer:
        start = self._runs.start_of(row)
        return requests.Writer(row.run_id, start.agent, start.cwd, start.repo, start.commit)


class _Search:
    def __init__(self, storage: Storage, runs: Runs, caller: Caller, file: FileLines) -> None:
        self.rows: dict[str, RunRow] = {}
        self._storage = storage
        self._runs = runs
        self._caller = caller
        self._file = file
        self._opened: dict[int, tuple[str, bool, RunKeys]] = {}

    def among(self, rows: Iterable[Sealed]) -> Iterator[tuple[Fingerprinted, requests.FoundEdit]]:
        for number, sealed in rows:
            if number not in self._opened:
                self._opened[number] = self._open(number)
            run_id, is_imported, keys = self._opened[number]
            cipher = keys.fingerprint_cipher()
            if plain := cipher and decrypt(cipher, sealed, SEALED_AS):
                edit, lines = _Decoder.decode(plain), dict[int, int]()
                for hunk in edit.hunks:
                    lines |= self._file.find(hunk)
                repeats = {n for h in edit.hunks if is_imported for n in self._file.repeats(h)}
                if lines or repeats or edit.writing.how == "tree":
                    found = requests.FoundEdit(run_id, edit.writing, lines, repeats - lines.keys())
                    yield edit, found

    def _open(self, number: int) -> tuple[str, bool, RunKeys]:
        row = self._storage.store.runs.numbered(number)
        if row is None or not _may_blame(self._caller, row):
            return "", False, RunKeys()
        self.rows[row.run_id] = row
        is_imported = self._runs.start_of(row).origin == "import"
        return row.run_id, is_imported, self._storage.keyring.keys(row.run_id)


def _may_blame(caller: Caller, row: RunRow) -> bool:
    """Whoever can blame can test guesses, so others' runs take the right to read them."""
    may_read = caller.owns_keys or caller.owns(row) or "content_read" in caller.grants
    return may_read and row.tenant == caller.tenant


def _line_for_line(raw: list[str], scrubbed: list[str]) -> list[str]:
    """Where the scrub has made one line of several, that line stands for each of them."""
    if len(raw) == len(scrubbed):
        return scrubbed
    lines = list(raw)
    for a, b, c, d in differences(raw, scrubbed):
        lines[a:b] = [scrubbed[min(c + n, d - 1)] if d > c else "\n" for n in range(b - a)]
    return lines
