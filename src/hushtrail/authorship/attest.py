"""Count a change's lines by the run that wrote them."""

from collections import Counter
from collections.abc import Callable

from hushtrail.authorship.blame import Blamer
from hushtrail.authorship.change import Change, FileChange
from hushtrail.authorship.receipt import File, Share, Statement, statement_of
from hushtrail.errors import HushtrailError
from hushtrail.protocol.plain import plain_text
from hushtrail.scrub import scrub

_WITHOUT_LINES = ("binary", "too_large", "secret")


def attest(blamer: Blamer, change: Change, progress: Callable[[int], None]) -> Statement:
    if not change.files:
        raise HushtrailError("those commits change nothing. Name a range such as main..topic.")
    files = []
    for count, file in enumerate(change.files, 1):
        lines = _lines_by_run(blamer, file, change.head)
        shares = [Share(run_id, n) for run_id, n in lines.most_common()]
        path, added = scrub(plain_text(file.path)).text, len(file.added)
        files.append(File(path, file.digest, added, shares, added - lines.total()))
        progress(count)
    return statement_of(change, files)


def _lines_by_run(blamer: Blamer, file: FileChange, head: str) -> Counter[str]:
    try:
        lines = blamer.committed(file.path, head) if file.added else []
    except HushtrailError as error:
        if error.code not in _WITHOUT_LINES:
            raise
        return Counter()
    added = (lines[number - 1] for number in file.added)
    return Counter(line.run_id for line in added if line.run_id and not line.inferred)
