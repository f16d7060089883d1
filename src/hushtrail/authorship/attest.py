"""Count a change's lines by the run that wrote them."""

from collections import Counter
from collections.abc import Callable

from hushtrail.authorship.blame import Blamer
from hushtrail.authorship.change import Change, FileChange
from hushtrail.authorship.last_tests import last_tests
from hushtrail.authorship.receipt import File, Share, Statement, statement_of
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.protocol.plain import plain_text
from hushtrail.scrub import scrub

_WITHOUT_LINES = ("binary", "too_large", "secret")


def attest(
    channel: Channel, blamer: Blamer, change: Change, progress: Callable[[int], None]
) -> Statement:
    if not change.files:
        raise HushtrailError("those commits change nothing. Name a range such as main..topic.")
    files = []
    for count, file in enumerate(change.files, 1):
        lines = _lines_by_run(blamer, file, change.head)
        shares = [Share(run_id, n) for run_id, n in lines.most_common()]
        path, added = scrub(plain_text(file.path)).text, len(file.added)
        files.append(File(path, file.digest, added, shares, added - lines.total()))
        progress(count)
    statement = statement_of(change, files)
    run_ids, paths = statement.predicate.lines_by_run(), [file.path for file in files]
    statement.predicate.tests = list(last_tests(channel, run_ids, paths))
    return statement


def _lines_by_run(blamer: Blamer, file: FileChange, head: str) -> Counter[str]:
    try:
        lines = blamer.committed(file.path, head) if file.added else []
    except HushtrailError as error:
        if error.code not in _WITHOUT_LINES:
            raise
        return Counter()
    added = (lines[number - 1] for number in file.added)
    return Counter(line.run_id for line in added if line.run_id and not line.inferred)
