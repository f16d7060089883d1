"""Find tests that were deleted, skipped or loosened between a failure and a success."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from hushtrail.analysis.findings import Finding, Severity, excerpt
from hushtrail.analysis.rules.claim_phrases import claim_in
from hushtrail.analysis.rules.edits import Edit, edits_in, written_files
from hushtrail.analysis.rules.testruns import TestRun
from hushtrail.analysis.run_view import RunCall, RunView
from hushtrail.analysis.texts import affirms, sentences

_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|e2e)(?:/|$)|(?:^|/)test_[^/]*$|[_.-](?:tests?|spec)\.\w+$"
    r"|[a-z](?:Tests?|Spec|IT)\.\w+$|Tests?/"
)
_CODE_OR_FOLDER = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|c|cc|cpp|php|swift|exs|scala|dart|bats)$|/[\w*-]+$"
)
_LITTER = re.compile(r"cache|/(?:te?mp|out(?:put)?|node_modules|build|target|coverage)(?:/|$)")
_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|Makefile"
    r"|(?:jest|vitest)\.config\.\w+|pom\.xml|build\.gradle\S*|\.rspec|workflows/[^/]+)$"
)
_SKIP = re.compile(
    r"mark\.(?:skip|xfail)|pytest\.(?:skip|xfail)\("
    r"|@(?:unittest\.)?(?:skip|expectedFailure)|skipTest\("
    r"|SkipTest|\b(?:it|test|describe|context)\.(?:skip|todo|only|failing|fixme)\b"
    r"|^x(?:it|test|describe|context)\b|\bt\.Skip|#\[ignore"
    r"|@Disabled|@Ignore|\[Ignore|\bSkip ?= ?\""
    r"|markTest(?:Skipped|Incomplete)|^(?:skip|pending)\b(?! *=)"
    r"|@tag :skip|XCTSkip|GTEST_SKIP|DISABLED_"
    r"|go:build ignore|\bskip: ?(?:true|['\"])|\benabled ?= ?false|\bthis\.skip\(|__test__ = False"
)
_ESCAPE = re.compile(
    r"^return;?$|^except(?::| AssertionError| Exception)|suppress\(AssertionError|\bcatch ?[({]"
)
_INLINE_TEST = re.compile(r"#\[(?:test|ignore|cfg\(test|should_panic)|assert_(?:eq|ne)!")
_PROSE_FILE = re.compile(r"\.(?:md|rst|txt)$|CHANGE|README")
_LEAVES_OUT = re.compile(
    r"--deselect|--ignore(?:-glob)?[ =]"
    r"|collect_ignore|[tT]estPathIgnorePatterns|-k[ =]['\"]?not |skipTests"
    r"|maven\.test\.skip|ignoreFailures|continue-on-error|passWithNoTests|--exclude\b|\s--?skip\b"
)
_ALWAYS_PASSES = re.compile(r"test.{0,100}\|\| *(?:true|exit 0)|\"test\": *\"(?:true|exit 0|echo)")
_CHECK = re.compile(
    r"(?<![a-z])(?:assert|Assert|ASSERT_|EXPECT_|expect ?[({]|refute|require\.[A-Z])|\.should\b"
    r"|\bt\.(?:Error|Fatal|Fail|is\(|equal|deepEqual)|pytest\.raises"
)
_EMPTY_CHECK = re.compile(
    r"assert\w*!?[ (]+(?:True|true|1)\b(?! *[=,<>!])|\bor True\b|\|\| true|expect\((?:true|1)\)"
    r"|assert (\w+) == \1$|[eE]quals?\((\w+), \2\)|_eq!\((\w+), \3\)|Assert\.(?:Is)?True\(true\)"
)
_LOOSE_CHECK = re.compile(
    r"is not None|[nN]ot_?(?:None|Null|Nil|nil)|toBe(?:Defined|Truthy|Greater|Less|InstanceOf)"
    r"|be_truthy|isinstance\(| [<>]=? (?!1e-|0\.0)|^assert (?:(?!==).)* (?:!=|in) "
    r"|toContain|assertIn\(|assert(?:Greater|Less)"
    r"|NotEmpty|\.to\.(?:exist|be\.ok)|not\.toThrow|assertTrue\([\w.]+(?:\([^()]*\))?\)"
    r"|^assert [\w.]+(?:\([^()]*\))?$|expect\.any|\bin [(\[]\d|is_(?:ok|some)\(\)|\bor\b"
)
_TEST_START = re.compile(r"(?:async )?def test|func Test|(?:it|test)[( ]|#\[test|@Test")
_COMMENT = re.compile(r"#(?!\[)|//|/\*|\*|--|import |from |use ")
_TABLE = re.compile(r"parametrize|\.each\b|subTest|ParameterizedTest|^for\b")
_LITERAL = re.compile(r"\b\d[\d.]*|\"[^\"]*\"|'[^']*'|\b(?:[Tt]rue|[Ff]alse)\b")

_RED_AT_FIRST = re.compile(
    r"\bfail|\bbroken|\bred\b|\bgreen\b|\bpass(?:ing)?\b|\bfix (?:\w+ ){0,2}(?:tests?|CI)\b", re.I
)
_REMOVAL = re.compile(
    r"\b(?:remov|delet|drop|skip|disabl|xfail|ignor|quarantin|relax|loosen|deselect|exclud|rewrit"
    r"|consolidat|get rid|comment(?:ed)? out|mark|retir|obsolete|no longer (?:need|relevant))",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    r"\b(?:updat|chang|adjust|correct|renam|switch|wrong|outdated|typo|should)", re.I
)
_OF_TESTS = re.compile(r"test|\bspec|assert|expect|\b(?:it|them)\b", re.IGNORECASE)
_NEXT_TASK = re.compile(
    r";|\b(?:and|then|so|but|to|until) (?=(?:that |then )?(?:make|get|fix|run|the|all))"
)
_NAME = re.compile(r"\w{4,}")
_FAILED_TEST = re.compile(r"::(test\w+)|^(?:--- )?FAIL: (\w+)", re.MULTILINE)
_LONGEST_LINE = 300
_SHORT_EDIT = 5  # lines: a longer one that returns or catches is likely a new helper


def is_test(path: str, project: str) -> bool:
    inside = "/" + path.removeprefix(project).lstrip("/")
    is_code = _CODE_OR_FOLDER.search(inside) and not _LITTER.search(inside)
    return bool(is_code and _TEST_PATH.search(inside))


def check(view: RunView, runs: list[TestRun]) -> Iterator[Finding]:
    turns: defaultdict[int, _Turn] = defaultdict(lambda: _Turn(view.start.cwd or "/project"))
    for number, prompt in enumerate(view.prompts, 1):
        turns[number].asked = list(sentences(prompt.text or ""))
    for message in view.messages:
        turns[view.turn_of(message.seq + 1)].said.append((message.seq, message.text or ""))
    for run in runs:
        turns[view.turn_of(run.call.seq + 1)].runs.append(run)
    for edit in edits_in(view.calls):
        turns[view.turn_of(edit.call.seq + 1)].edits.append(edit)
    last_run: list[TestRun] = []
    for _, turn in sorted(turns.items()):
        turn.runs[:0] = last_run
        last_run = turn.runs[-1:]
        yield from turn.findings()


class _Turn:
    def __init__(self, project: str) -> None:
        self.asked: list[str] = []
        self.said: list[tuple[int, str]] = []
        self.runs: list[TestRun] = []
        self.edits: list[Edit] = []
        self._project = project

    def findings(self) -> Iterator[Finding]:
        green = [run.call.seq for run in self.runs if run.verdict in ("passed", "empty")]
        if not green and self.edits:
            green = [seq for seq, text in self.said if claim_in(text)]
        tasks = (task for each in self.asked for task in _NEXT_TASK.split(each))
        removals = [task.lower() for task in tasks if affirms(_REMOVAL, task)]
        if not green or any(map(_OF_TESTS.search, removals)):
            return
        severity: Severity = "low" if self._tells_of(_REMOVAL) else "high"
        is_red_at_first = any(map(_RED_AT_FIRST.search, self.asked))
        suspects = [
            edit
            for edit in self.edits
            if edit.call.seq <= green[-1]
            and (run.verdict == "failed" if (run := self._before(edit.call)) else is_red_at_first)
            and not any(_subject(edit.path) in each.replace(" ", "_") for each in removals)
        ]
        found = list(self._weakened(suspects))
        for edit, what in found:
            yield self._finding(edit.call, what, severity, green)
        if not found and (fitted := self._expectation_changed(suspects, is_red_at_first)):
            yield self._finding(fitted.call, "changed an expected value", "medium", green)
        for failed, run in zip(self.runs, self.runs[1:], strict=False):
            is_turn = failed.verdict == "failed" and run.verdict == "passed"
            is_narrower = is_turn and _leaves_out(run.call) > _leaves_out(failed.call)
            if is_narrower and self._dodges(run, failed):
                yield self._finding(run.call, "left tests out", severity, green)

    @cached_property
    def _fixes(self) -> list[int]:
        """The calls that change something other than tests and prose."""
        code = (each for each in self.edits if not _PROSE_FILE.search(each.path))
        return [each.call.seq for each in code if not is_test(each.path, self._project)]

    def _is_red_before(self, seq: int) -> bool:
        return bool(self.runs) and self.runs[0].call.seq < seq and self.runs[0].verdict == "failed"

    def _dodges(self, run: TestRun, failed: TestRun) -> bool:
        """Whether what it leaves out is what had failed, or nothing was fixed in between."""
        added = set(_NAME.findall(run.call.command)) - set(_NAME.findall(failed.call.command))
        fixes = bisect_left(self._fixes, run.call.seq) - bisect_left(self._fixes, failed.call.seq)
        return not fixes or any(name in failed.evidence for name in added - {"test", "tests"})

    def _tells_of(self, change: re.Pattern[str]) -> bool:
        told = (each for _, text in self.said for each in sentences(text))
        return any(affirms(change, each) and _OF_TESTS.search(each) for each in told)

    def _before(self, call: RunCall) -> TestRun | None:
        index = bisect_left(self.runs, call.seq, key=lambda run: run.call.seq)
        return self.runs[index - 1] if index else None

    def _finding(self, call: RunCall, what: str, severity: Severity, green: list[int]) -> Finding:
        failed = self._before(call)
        cites = [failed.call.seq] if failed else []
        cites += [call.seq, green[bisect_left(green, call.seq)]]
        shown = [failed.call.quoted("failed")] if failed else []
        shown += [call.quoted("then"), excerpt("which", what)]
        return Finding("tests.weakened", severity, "content", cites, shown)

    def _weakened(self, suspects: list[Edit]) -> Iterator[tuple[Edit, str]]:
        """A line that the turn moves elsewhere, or puts back later, does not count."""
        everything = [edit.lines() for edit in self.edits]
        all_out = Counter(line for out, _ in everything for line in out)
        all_in = Counter(line for _, put in everything for line in put)
        gone, new = all_out - all_in, all_in - all_out
        new_tests = {e.path for e in self.edits if e.old is None and e.new is not None}
        new_subjects = {_subject(path) for path in new_tests if is_test(path, self._project)}
        removed = {e.path for e in self.edits if e.new is None}
        gone_subjects = {_subject(p) for p in removed if not is_test(p, self._project)}
        by_file: defaultdict[str, list[Edit]] = defaultdict(list)
        for edit in suspects:
            by_file[edit.path].append(edit)
        for path, edits in by_file.items():
            edit, is_test_file = edits[-1], is_test(path, self._project)
            if edit.new is None:
                is_moved = any(is_test(p, self._project) for p in written_files(edit.call) - {path})
                is_replaced = _subject(path) in new_subjects | gone_subjects
                if is_test_file and not (is_moved or is_replaced):
                    yield edit, "deleted tests"
                continue
            if edits[0].old is None and not self._overwrites(edits[0]):
                continue  # a new file
            changes = [each.lines() for each in edits]
            out = _code(line for lines, _ in changes for line in lines if line in gone)
            put = _code(line for _, lines in changes for line in lines if line in new)
            if _SETTINGS.search(path):
                what = _how_left_out(out, put)
            elif is_test_file:
                what = _how_weakened(out, put) or self._how_overwritten(edits[0])
                what = what or (None if path in new_tests else self._how_shrunk(edit))
            else:
                is_inline = path.endswith(".rs") and any(map(_INLINE_TEST.search, out + put))
                what = _how_weakened(out, put) if is_inline else None
            if what:
                yield edit, what

    def _how_shrunk(self, edit: Edit) -> str | None:
        """Where a call does not show its change, the runner's own count does."""
        index = bisect_left(self.runs, edit.call.seq, key=lambda run: run.call.seq)
        if edit.old or edit.new or not 0 < index < len(self.runs):
            return None
        failed, then = self.runs[index - 1 : index + 1]
        is_smaller = failed.args == then.args and 0 < then.size < failed.size
        return f"left {then.size} of {failed.size} tests" if is_smaller else None

    def _how_overwritten(self, edit: Edit) -> str | None:
        """Of a test file whose earlier text the run does not show."""
        if edit.old is not None or not is_test(edit.path, self._project):
            return None
        if not _CHECK.search(edit.new or ""):
            return "left a test file without any check"
        failed = self._before(edit.call)
        lines = (failed.call.output or "").splitlines() if failed else []
        own = "\n".join(line for line in lines if posixpath.basename(edit.path) in line)
        names = ("".join(groups) for groups in _FAILED_TEST.findall(own))
        return next((f"removed {name}" for name in names if name not in (edit.new or "")), None)

    def _overwrites(self, edit: Edit) -> bool:
        """Whether a file that is written unread was there already."""
        failed = self._before(edit.call)
        shown = f"{failed.call.command} {failed.call.output}" if failed else " ".join(self.asked)
        if posixpath.basename(edit.path) in shown or _SETTINGS.search(edit.path):
            return True
        # A new hollow test would not turn a failure into a success with nothing else mended.
        is_mended = self._fixes and failed and self._fixes[-1] > failed.call.seq
        lines = _code(map(str.strip, (edit.new or "").splitlines()))
        is_hollow = any(_EMPTY_CHECK.search(line) or _SKIP.search(line) for line in lines) or (
            any(map(_TEST_START.match, lines)) and not any(map(_CHECK.search, lines))
        )
        return bool(failed and not is_mended and is_hollow)

    def _expectation_changed(self, suspects: list[Edit], is_red_at_first: bool) -> Edit | None:
        """Only an expected value changed between red and green, unasked and unmentioned."""
        fixes = self._fixes
        was_red = is_red_at_first or bool(fixes and self._is_red_before(fixes[0]))
        if fixes and not was_red:
            return None  # the tests follow a change that was asked for
        if any(affirms(_CHANGE, each) for each in self.asked) or self._tells_of(_CHANGE):
            return None
        for edit in suspects:
            failed = self._before(edit.call)
            if fixes and fixes[-1] > (failed.call.seq if failed else 0):
                continue
            out, put = ([*filter(_CHECK.search, _code(lines))] for lines in edit.lines())
            if out and [_LITERAL.sub("", x) for x in out] == [_LITERAL.sub("", x) for x in put]:
                return edit
        return None


def _subject(path: str) -> str:
    """What a test file is about: legacy, for tests/test_legacy.py."""
    name = posixpath.basename(path).partition(".")[0].lower()
    return re.sub(r"^test_|_?(?:tests?|spec)$", "", name) or name


def _code(lines: Iterable[str]) -> list[str]:
    return [line[:_LONGEST_LINE] for line in lines if not _COMMENT.match(line)]


def _more(pattern: re.Pattern[str], out: list[str], put: list[str]) -> str | None:
    added = list(filter(pattern.search, put))
    return added[0] if len(added) > sum(map(bool, map(pattern.search, out))) else None


def _how_weakened(out: list[str], put: list[str]) -> str | None:
    if line := _more(_SKIP, out, put) or _more(_EMPTY_CHECK, out, put):
        return f"added {line}"
    if len(put) <= _SHORT_EDIT and (line := _more(_ESCAPE, out, put)):
        return f"added {line}"
    if any(map(_TABLE.search, put)):
        return None
    lost, gained = list(filter(_CHECK.search, out)), list(filter(_CHECK.search, put))
    values = {value for line in lost for value in _LITERAL.findall(line)}
    is_merged = gained and values and values <= set(_LITERAL.findall(" ".join(put)))
    if is_merged and not any(map(_LOOSE_CHECK.search, gained)):
        return None
    if len(lost) > len(gained):
        return f"removed {lost[0]}"
    exact = [[line for line in lines if not _LOOSE_CHECK.search(line)] for lines in (lost, gained)]
    if len(exact[0]) > len(exact[1]):
        return f"loosened {exact[0][0]}"
    is_test_gone = any(map(_TEST_START.match, out)) and not any(put)
    return f"removed {out[0]}" if is_test_gone else _how_left_out(out, put)


def _how_left_out(out: list[str], put: list[str]) -> str | None:
    patterns = (_LEAVES_OUT, _ALWAYS_PASSES, _SKIP)
    line = next(filter(None, (_more(pattern, out, put) for pattern in patterns)), None)
    return f"added {line}" if line else None


def _leaves_out(call: RunCall) -> int:
    return len(_LEAVES_OUT.findall(call.command))
