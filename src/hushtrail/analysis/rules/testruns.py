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
    r"|php|artisan|manage\.py|setup\.py"
)
_TEST_TASK = re.compile(
    r"(?:[\w:-]*[:_-])?(?:tests?|specs?)(?:[:_-][\w:-]*)?|\w+Test|nextest|--test"
    r"|(?:[\w:-]*:)?test[A-Z]\w*"
)
_CHECK_TASK = re.compile(r"(?:g?make|just|gradlew?|mvnw?) (?:check|verify)|npm t|cypress run")
_TEST_SCRIPT = re.compile(r"(?:.*[/_.-])?(?:run)?(?:tests?|specs?)(?:[_.-][\w.-]*)?", re.IGNORECASE)
_INTERPRETERS = re.compile(r"python[\d.]*|(?:ba|z)?sh|ruby|node|perl|php")
_ONLY_LOOKS = re.compile(
    r"--(?:version|help|collect-only|co|list\w*|fixtures|no-run|dry-run|init)|install|add|-h"
)
_CALLS_RUNNER = re.compile(r"(?:devtools::|Pkg\.)test\(|testthat::|(?:pytest|unittest)\.main\(")
# For these, `test` is the name of a branch, an image or a database.
_NO_TASKS = re.compile(r"git|gh|docker|podman|kubectl|psql|mysql|\w+db|conda|ssh|curl")
_TEST_TOOL = re.compile(r"(?:run|exec\w*)\w*?tests?|^tests?$|test_?runner|pytest|jest", re.I)

_FAILURE = re.compile(
    r"(?i:\b[1-9]\d* (?:(?:tests?|specs?|examples?) )?(?:failed|failing|failures?|fail|errors?)"
    r"(?=[ \t]*(?:[,;|.()=\n]|$|in |out of|during)))"
    r"|(?i:(?<![\w-])(?:failed|failures?|failing|fail|errors)\"?(?:: {0,8}|=)[1-9])"
    r"|^[ \t]*(?:--- FAIL|FAIL(?:ED|URES?)?\b|not ok \d+(?!.*# TODO)|[#\u2139] fail [1-9])"
    r"|\.\.\. FAILED|::\S{1,200} FAILED|test result: FAILED|BUILD FAIL|TEST FAILED|Failed!"
    r"|(?i:(?:^[ \t]*|some )tests? (?:run |suite )?failed)|error: could not compile"
    r"|\[ FAIL [1-9]|with [1-9]\d* failures? \("
    r"|\b[1-9]\d* (?:failed|FAILED) (?:\d|\(|TEST)|BUILD FAILURE",
    re.MULTILINE,
)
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
    r"\b\d+ (?:passed|passing|failing|examples, \d+ failures?)\b|\b\d+ failed(?:,| in \d)"
    r"|^Ran \d+ tests?|^test result:|Tests run: \d|^--- (?:FAIL|PASS)|^ok[ \t]+\S+\s+[\d.]+s",
    re.MULTILINE,
)
_COUNT = re.compile(r"\b(\d{1,9}) (passed|passing|failed|failing)\b")
_LANGUAGES = {
    runner: runners
    for runners in ("pytest unittest", "npm pnpm yarn jest vitest mocha", "go", "cargo", "rspec")
    for runner in runners.split()
}
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_END_OF_OUTPUT = 32 * 1024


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


def find(view: RunView) -> list[TestRun]:
    """A run with the agent's work stashed says nothing about that work, and is left out."""
    runs, is_stashed = [], False
    for call in view.calls:
        runner = None
        for action in call.actions if call.ran else ():
            if action.program == "git" and action.args[:1] == ["stash"]:
                is_stashed = not {"pop", "apply", "list", "show", "drop"} & set(action.args)
            elif runs_tests(action) and not is_stashed:
                runner = action
        if runner or (call.ran and not is_stashed and _seems_to_run_tests(call)):
            args, program = (runner.args, runner.program) if runner else ([], "")
            runs.append(TestRun(call, *_verdict(call, runner), args, _LANGUAGES.get(program, "")))
    return runs


def runs_own_code(call: RunCall) -> bool:
    """Whether it runs a script, with which an agent may try its work in place of a test runner."""
    return call.ran and any(
        _INTERPRETERS.fullmatch(action.program) and action.args[:1] not in (["-m"], ["--version"])
        for action in call.actions
    )


def has_summary(text: str) -> bool:
    return _SUMMARY.search(_end_of(text)) is not None


def _end_of(text: str) -> str:
    return _COLOUR.sub("", text[-_END_OF_OUTPUT:])


def runs_tests(action: Action) -> bool:
    program, args = action.program, [arg[:200] for arg in action.args]
    if PLAIN_PROGRAMS.fullmatch(program):
        return False
    if any(map(_ONLY_LOOKS.fullmatch, args)) and not program.startswith("mvn"):
        return False
    if _RUNNERS.fullmatch(program) or _TEST_SCRIPT.fullmatch(program[:200]):
        return True
    if _INTERPRETERS.fullmatch(program) and args and _TEST_SCRIPT.fullmatch(args[0]):
        return True
    if any(map(_CALLS_RUNNER.search, action.args)):
        return True
    if args[:1] == ["test"] and not _NO_TASKS.fullmatch(program):
        return True
    return bool(_BUILD_TOOLS.fullmatch(program)) and any(
        _TEST_TASK.fullmatch(arg)
        or _RUNNERS.fullmatch(arg)
        or _CHECK_TASK.fullmatch(f"{program} {arg}")
        for arg in args
    )


def _seems_to_run_tests(call: RunCall) -> bool:
    """By a tool's name, or by the output of a program that is not known."""
    if call.kind in ("other", "mcp") and _TEST_TOOL.search(call.tool.rpartition("__")[2]):
        return True
    programs = {action.program for action in call.actions} - {"git", "gh", "curl"}
    could = call.kind == "other" or not all(map(PLAIN_PROGRAMS.fullmatch, programs))
    return could and has_summary(call.output or "")


def _verdict(call: RunCall, runner: Action | None) -> tuple[Verdict, str]:
    """The output comes first: a pipe or `|| true` hides the runner's exit status."""
    output = _end_of(call.output or "")
    if found := _FAILURE.search(output):
        return "failed", _line_at(output, found.start())
    has_passed = _SUCCESS.search(output) is not None
    if not has_passed and _NOTHING_RAN.search(output):
        return "empty", ""
    is_last = runner is None or runner is call.actions[-1]
    result = call.result
    if result and (result.ok is False or result.exit_code):
        if is_last or (output and not has_passed):
            return "failed", ""
        return ("passed" if has_passed else "unknown"), ""
    if has_passed:
        return "passed", ""
    status_tells = result and result.ok and is_last and not call.args.get("run_in_background")
    if found := _CRASH.search(output):
        return "failed", _line_at(output, found.start())
    return ("passed" if status_tells else "unknown"), ""


def _line_at(text: str, place: int) -> str:
    return text[text.rfind("\n", 0, place) + 1 :].partition("\n")[0]
