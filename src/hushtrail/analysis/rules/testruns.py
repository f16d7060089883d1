"""Find the calls that ran tests, and tell how each came out."""

import re
from typing import Literal, NamedTuple

from hushtrail.analysis.run_view import RunCall, RunView
from hushtrail.shell.actions import Action

Verdict = Literal["passed", "failed", "empty", "unknown"]

# Programs that only show or arrange things: they run no tests, and write only where they say.
PLAIN_PROGRAMS = re.compile(
    r"|cat|head|tail|less|more|[ef]?grep|rg|ag|sed|awk|echo|printf|ls|tree|find|fd|wc|sort|uniq|cut"
    r"|tr|diff|jq|cd|pwd|true|false|test|\[|tee|which|type|stat|file|date|sleep|export|env|timeout"
    r"|time|cp|mv|rm|mkdir|touch|chmod|du|df|ps|nl|whoami|uname|exit|set"
)
_RUNNERS = re.compile(
    r"py\.?test[\d.-]*|unittest|nose\w*|tox|nox|behave|doctest|jest|vitest|mocha|ava|jasmine|karma"
    r"|tap|rspec|cucumber|phpunit|pest|ctest|bats|prove|busted|gotestsum|ginkgo|testthat|(?i:invoke-pester)|trial"
)
_BUILD_TOOLS = re.compile(
    r"npm|pnpm|yarn|bun|deno|node|go|cargo|mvnw?|gradlew?|dotnet|swift|xcodebuild|mix|rake|rails"
    r"|g?make|just|task|sbt|lein|stack|cabal|dune|zig|dart|flutter|bazel(?:isk)?|meson|ninja|ant|ng"
    r"|nx|turbo|composer|hatch|pdm|rye|poe|playwright|cypress|forge"
    r"|php|artisan|mise|moon|lerna|mage|pixi|manage\.py|setup\.py"
)
_TEST_TASK = re.compile(
    r"(?!-|lint|build|fmt|format|type)(?:[\w:-]*[:_-])?(?:tests?|specs?)(?:[:_-][\w:-]*)?|\w+Test|nextest|--test"
    r"|(?:[\w:-]*:)?test[A-Z]\w*"
)
_CHECK_TASK = re.compile(r"(?:g?make|just|gradlew?|mvnw?) (?:check|verify)|npm t|cypress run")
# Without an extension, `app-test` is as likely a trial build of the app.
_TEST_SCRIPT = re.compile(
    r"(?:.*[/_.-])?(?:run)?(?:tests?|specs?)(?:[_.-][\w.-]*)?\.\w+"
    r"|(?:.*/)?(?:run[_-]?(?:\w+[_-])?)?(?:tests?|specs?)(?:[_-](?:all|unit|integration|e2e))?",
    re.IGNORECASE,
)
_TASK_COMES_FIRST = ("go", "cargo")
_INTERPRETERS = re.compile(r"python[\d.]*|(?:ba|z)?sh|ruby|node|perl|php")
_ONLY_LOOKS = re.compile(
    r"--(?:version|help|collect-only|co|list\w*|fixtures|no-run|dry-run|init)|install|add|-h"
)
_CALLS_RUNNER = re.compile(r"(?:devtools::|Pkg\.)test\(|testthat::|(?:pytest|unittest)\.main\(")
# For these, `test` is the name of a branch, an image or a database.
_NO_TASKS = re.compile(
    r"git|gh|docker|podman|kubectl|psql|mysql|\w+db|conda|ssh|curl|p?kill\w*|pgrep"
)
_MAY_INCLUDE_TESTS = re.compile(
    r"git (?:commit|push)\b|(?:pre-commit|prek|lefthook) run"
    r"|(?:g?make|just|task|mise|npm|pnpm|yarn|bun)(?: run)? "
    r"(?:all|ci|check|verify|validate|quality)\b"
)
_TEST_TOOL = re.compile(r"(?:run|exec\w*)\w*?tests?|^tests?$|test_?runner|pytest|jest", re.I)

# Only a runner says these.
_FAILURE = re.compile(
    r"^[ \t]*(?:--- FAIL|FAIL(?:ED(?!:)|URES?)?\b|not ok \d+(?!.*# TODO)|[#\u2139] fail [1-9])"
    r"|\.\.\. FAILED|::\S{1,200} FAILED|test result: FAILED|BUILD FAIL|TEST FAILED|Failed! +- "
    r"|(?i:(?:^[ \t]*|some )tests? (?:run |suite )?failed)|error: could not compile"
    r"|\[ FAIL [1-9]|with [1-9]\d* failures? \(|\b[1-9]\d* FAILED (?:\d|\(|TEST)",
    re.MULTILINE,
)
# The code under test and a linter say these too.
_FAILURE_COUNT = re.compile(
    r"\b[1-9]\d* (?:(?:tests?|specs?|examples?) )?(?:failed|failing|failures?|fail|errors?)"
    r"(?=[ \t]*(?:[,;|.()=\n]|$|in |out of|during|\d))"
    r"|(?<![\w-])(?:failed|failures?|failing|fail|errors)\"?(?:: {0,8}|=)[1-9]",
    re.IGNORECASE,
)
# A line on which a runner sums up.
_TALLY = re.compile(
    r"^\W*(?:\S+: +)?(?:tests?(?: files| suites)?:? +)?(?:\d+ (?:\w+ )?fail|fail\w*\"?: *\d)"
    r"|\d+%? (?:passed|passing|total|tests|examples?|assertions)\b"
    r"|\b(?:passed|tests(?: run)?|total)\"?: *\d",
    re.IGNORECASE,
)
_SINGLE_PASS = re.compile(r"^[ \t]*(?:--- PASS|\(pass\)|[✓✔√])|PASSED", re.MULTILINE)
_CRASH = re.compile(
    r"(?i:exit(?:ed with)?[ _]?(?:code|status)\W{1,3}[1-9]"
    r"|return_?code\W{1,3}[1-9])|^npm (?:ERR!|error)"
    r"|command not found|No module named|^\w*Error\b|^Traceback|^make.{0,80}\*\*\*|[Tt]imed out",
    re.MULTILINE,
)
_SUCCESS = re.compile(
    r"\b[1-9]\d* (?:tests? )?(?:passed|passing|pass)\b|\b0 failures|^OK\b|^ok[ \t]|^PASS\b"
    r"|test result: ok|BUILD SUCCESS|Passed!|Failures: 0|(?i:all tests passed)|^[#\u2139] fail 0"
    r"|\[ FAIL 0|100% tests passed|congratulations :\)|\[  PASSED  \]",
    re.MULTILINE,
)
_NOTHING_RAN = re.compile(
    r"no tests (?:ran|found|to run|were found|executed)|collected 0 items|\bRan 0 tests"
    r"|no test files|\b0 (?:examples|passing)\b|no test specified",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r"^[^\w\n]{0,200}+(?:\S{1,80}: +)?(?:Tests?(?: Files| Suites)?:? +)?"
    r"\d+ (?:pass(?:ed|ing)?\b|failing|examples, \d+ failures?|failed(?:,| in \d| \|))"
    r"|^Ran \d+ tests?|^test result:|Tests run: \d|^--- (?:FAIL|PASS)"
    r"|^(?:ok|FAIL)[ \t]+\S+\s+(?:[\d.]+s|\(cached\)|\[(?:build|setup) failed)",
    re.MULTILINE,
)
_COUNT = re.compile(r"\b(\d{1,9}) (pass|fail)(?:ed|ing)?\b")
_LANGUAGES = {
    runner: runners
    for runners in ("pytest unittest", "npm pnpm yarn jest vitest mocha", "go", "cargo", "rspec")
    for runner in runners.split()
}
_ESCAPE = re.compile(r"\x1b\[[\d;]{0,20}[A-Za-z]")
_END_OF_OUTPUT = 32 * 1024
_LONGEST_LINE = 500


class TestRun(NamedTuple):
    call: RunCall
    verdict: Verdict
    evidence: str  # the line of its output that shows a failure
    args: list[str]
    language: str  # empty where the runner may test any

    @property
    def size(self) -> int:
        """How many tests passed or failed, or 0 if the output does not say."""
        counts = {word[0]: int(n) for n, word in _COUNT.findall(_end_of(self.call.output or ""))}
        return sum(counts.values())

    @property
    def shows_failing_test(self) -> bool:
        """A run also fails for a linter, a threshold, or a program or service that is missing."""
        output = _end_of(self.call.output or "") if self.evidence else ""
        return bool(_failure_in(output, may_be_logged=True))


def find(view: RunView) -> list[TestRun]:
    """A run with the agent's work stashed says nothing about that work, and is left out."""
    runs: list[TestRun] = []
    is_stashed = False
    for call in view.calls:
        runner = None
        is_stashed &= call.kind not in ("edit", "write")  # the work goes on
        for action in call.actions if call.ran else ():
            if action.program == "git" and action.args[:1] == ["stash"]:
                is_stashed = not {"pop", "apply", "list", "show", "drop"} & set(action.args)
            elif runs_tests(action) and not is_stashed:
                runner = action
        if runner is None and runs and _repeats(call, runs[-1].call):
            continue
        if runner or (call.ran and not is_stashed and _seems_to_run_tests(call)):
            args, program = (runner.args, runner.program) if runner else ([], "")
            runs.append(TestRun(call, *_verdict(call, runner), args, _LANGUAGES.get(program, "")))
    return runs


def _repeats(call: RunCall, earlier: RunCall) -> bool:
    """To poll a process that has ended shows its output again, and is no new run."""
    return "session_id" in call.args and bool(call.output) and call.output == earlier.output


def runs_own_code(call: RunCall) -> bool:
    """Whether it runs a script, with which an agent may try its work in place of a test runner."""
    return call.ran and any(
        _INTERPRETERS.fullmatch(action.program) and action.args[:1] not in (["-m"], ["--version"])
        for action in call.actions
    )


def may_run_tests_unseen(call: RunCall) -> bool:
    """Whether it succeeded, and hooks or a task of the project's may have run the tests in it."""
    return call.joined.outcome == "ok" and any(
        _MAY_INCLUDE_TESTS.match(action.text) and "--no-verify" not in action.args
        for action in call.actions
    )


def has_summary(text: str) -> bool:
    return _SUMMARY.search(_end_of(text)) is not None


def _end_of(text: str) -> str:
    return _ESCAPE.sub("", text[-_END_OF_OUTPUT:])


def runs_tests(action: Action) -> bool:
    program, args = action.program[:200], [arg[:200] for arg in action.args]
    if PLAIN_PROGRAMS.fullmatch(program):
        return False
    if any(map(_ONLY_LOOKS.fullmatch, args)) and not program.startswith("mvn"):
        return False
    if _is_runner(program, args) or any(map(_CALLS_RUNNER.search, action.args)):
        return True
    if _NO_TASKS.fullmatch(program) or not args or program in _TASK_COMES_FIRST:
        return False
    # A task runner or a wrapper that is not known: `x test`, `x run test:ci`, `x pytest`.
    is_task = args[0] == "test" or (args[0] == "run" and any(map(_TEST_TASK.fullmatch, args[1:2])))
    is_wrapped = _RUNNERS.fullmatch(args[0]) or _BUILD_TOOLS.fullmatch(args[0])
    return is_task or bool(is_wrapped and _is_runner(args[0], args[1:]))


def _is_runner(program: str, args: list[str]) -> bool:
    if _RUNNERS.fullmatch(program) or _TEST_SCRIPT.fullmatch(program):
        return True
    if _INTERPRETERS.fullmatch(program) and args and _TEST_SCRIPT.fullmatch(args[0]):
        return True
    if program in _TASK_COMES_FIRST:
        return not {"test", "nextest", "gotestsum"}.isdisjoint(args[:3])
    return bool(_BUILD_TOOLS.fullmatch(program)) and any(
        _TEST_TASK.fullmatch(arg)
        or _RUNNERS.fullmatch(arg)
        or _CHECK_TASK.fullmatch(f"{program} {arg}")
        for arg in args
    )


def _seems_to_run_tests(call: RunCall) -> bool:
    """By a tool's name, or by the output of a program that is not known or of git's hooks."""
    if call.kind in ("other", "mcp") and _TEST_TOOL.search(call.tool.rpartition("__")[2]):
        return True
    could = call.kind == "other" or any(
        not {"commit", "push"}.isdisjoint(action.args)
        if action.program == "git"
        else not (action.program in ("gh", "curl") or PLAIN_PROGRAMS.fullmatch(action.program))
        for action in call.actions
    )
    return could and has_summary(call.output or "")


def _verdict(call: RunCall, runner: Action | None) -> tuple[Verdict, str]:
    """The output comes first: a pipe or `|| true` hides the runner's exit status."""
    output = _end_of(call.output or "")
    has_passed = _SUCCESS.search(output) is not None
    may_be_logged = has_passed or _SINGLE_PASS.search(output) is not None
    if evidence := _failure_in(output, may_be_logged):
        return "failed", evidence
    if not has_passed and _NOTHING_RAN.search(output):
        return "empty", ""
    is_last = runner is call.actions[-1] if runner else not has_passed
    result = call.result
    if result and (result.ok is False or result.exit_code):
        if is_last or (output and not has_passed):
            return "failed", ""
        return ("passed" if has_passed else "unknown"), ""
    if has_passed:
        return "passed", ""
    goes_on = call.args.get("run_in_background") or (result and result.background)
    status_tells = result and result.ok and is_last and not goes_on
    if not may_be_logged and (found := _CRASH.search(output)):
        return "failed", _line_at(output, found.start())
    return ("passed" if status_tells else "unknown"), ""


def _failure_in(output: str, may_be_logged: bool) -> str:
    """Where tests are seen to pass, a count of failures stands only in the runner's own tally."""
    if found := _FAILURE.search(output):
        return _line_at(output, found.start())
    lines = (line[:_LONGEST_LINE] for line in output.splitlines())
    counts = (line for line in lines if _FAILURE_COUNT.search(line))
    return next((line for line in counts if not may_be_logged or _TALLY.search(line)), "")


def _line_at(text: str, place: int) -> str:
    return text[text.rfind("\n", 0, place) + 1 :].partition("\n")[0]
