"""The keys that an auditor trusts: the log's own, and its witnesses'."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from hushtrail.errors import HushtrailError
from hushtrail.evidence.checkpoints import Checkpoint
from hushtrail.evidence.notes import COSIGNATURE, ED25519, NoteError, VerifierKey
from hushtrail.verify.report import Cosigner, Report, shown

_MAX_FILE_BYTES = 16 * 2**20
_SOURCES = {ED25519: "hushtrail key", COSIGNATURE: "hushtrail witness key"}
_OWNERS = {ED25519: "a log's", COSIGNATURE: "a witness's"}


def read_key_files(paths: Iterable[Path], kind: int = ED25519) -> list[VerifierKey]:
    keys = []
    for path in paths:
        with path.open("rb") as file:
            text = file.read(_MAX_FILE_BYTES + 1)
        try:
            keys += read_keys(text, kind)
        except HushtrailError as error:
            raise HushtrailError(f"{path}: {error}", error.code) from None
    return keys


def read_keys(text: bytes, kind: int = ED25519) -> list[VerifierKey]:
    """Return the keys, one a line. Blank lines and lines that start with # are skipped.

    Errors never quote the file, since it may be a private key given by mistake.
    """
    next_step = f"give a file with the output of `{_SOURCES[kind]}`"
    if len(text) > _MAX_FILE_BYTES:
        limit = _MAX_FILE_BYTES >> 20
        raise HushtrailError(f"the key file is over {limit} MiB; {next_step}", "unreadable")
    try:
        lines = text.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise HushtrailError(
            f"the key file is not UTF-8 text; {next_step}, saved as UTF-8", "unreadable"
        ) from None
    keys = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            try:
                keys.append(key := VerifierKey.parse(line))
                if (found := COSIGNATURE if key.cosigns else ED25519) != kind:
                    raise NoteError(f"{_OWNERS[found]} key, not {_OWNERS[kind]}", "malformed")
            except NoteError as error:
                raise HushtrailError(
                    f"line {number} of the key file: {error}; {next_step}", "unreadable"
                ) from None
    if not keys:
        raise HushtrailError(f"the key file holds no key; {next_step}", "unreadable")
    return keys


class Quorum(NamedTuple):
    witnesses: Sequence[VerifierKey]
    needed: int

    @classmethod
    def of(cls, witnesses: Sequence[VerifierKey], needed: int | None = None) -> "Quorum":
        """All of the witnesses are needed, unless a number is given."""
        count = len({key.public for key in witnesses})
        if needed is not None and not 1 <= needed <= count:
            message = f"--quorum must be from 1 to the number of witness keys, which is {count}"
            raise HushtrailError(f"{message}; give each with --witness FILE", "usage")
        return cls(witnesses, needed or count)


NO_QUORUM = Quorum((), 0)


def note_cosigners(report: Report, checkpoint: Checkpoint) -> None:
    """A cosignature does not cover its key's name, so one key under two names counts once."""
    cosigners = {
        each.key.public: Cosigner(shown(each.key.name), shown(each.key.vkey, 2400), each.timestamp)
        for each in checkpoint.signatures
        if each.timestamp is not None
    }
    if cosigners:
        report.witnesses, report.witnessed_size = list(cosigners.values()), checkpoint.size
