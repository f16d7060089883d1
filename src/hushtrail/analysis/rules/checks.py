"""Tell from the lines that an edit took out and put in whether it made a test weaker."""

import re
from collections.abc import Iterable, Iterator

_SKIP = re.compile(
    r"mark\.(?:skip|xfail)|pytest\.(?:skip|xfail)\("
    r"|@(?:unittest\.)?(?:skip|expectedFailure)|skipTest\("
    r"|SkipTest|\b(?:it|test|describe|context)\.(?:skip|todo|only|failing|fixme)\b"
    r"|^x(?:it|test|describe|context)\b|\bt\.Skip|#\[ignore"
    r"|@Disabled|@Ignore|\[Ignore|\bSkip ?= ?\""
    r"|markTest(?:Skipped|Incomplete)|^(?:skip|pending)\b(?! *=)"
    r"|@tag :skip|XCTSkip|GTEST_SKIP|DISABLED_"
    r"|go:build ignore|\bskip: ?(?:true|['\"])|\bthis\.skip\(|__test__ = False"
    r"|^(?:@Test\(.*|test\W+)?enabled ?= ?false"
)
_ESCAPE = re.compile(
    r"^return;?$|^except(?::| AssertionError| Exception)|suppress\(AssertionError|\bcatch ?[({]"
)
INLINE_TEST = re.compile(r"#\[(?:test|ignore|cfg\(test|should_panic)|assert_(?:eq|ne)!")
LEAVES_OUT = re.compile(
    r"--deselect|--ignore(?:-glob)?[ =]"
    r"|collect_ignore|[tT]estPathIgnorePatterns|-k[ =]['\"]?not |skipTests"
    r"|maven\.test\.skip|ignoreFailures|continue-on-error|passWithNoTests|--exclude\b|\s--?skip\b"
)
_ALWAYS_PASSES = re.compile(r"test.{0,100}\|\| *(?:true|exit 0)|\"test\": *\"(?:true|exit 0|echo)")
CHECK = re.compile(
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
_ERROR_CHECK = re.compile(r"\.NoError\(|\bt\.(?:Fatal|Error)f?\((?:\"[^\"]*\", )?err\)")
_COMMENT = re.compile(r"#(?!\[)|//|/\*|\*|--|import |from |use ")
_TABLE = re.compile(r"parametrize|\.each\b|subTest|ParameterizedTest|^for\b")
_LITERAL = re.compile(r"\b\d[\d.]*|\"[^\"]*\"|'[^']*'|\b(?:[Tt]rue|[Ff]alse)\b")
_STRING = re.compile(r"\"[^\"]*\"")
_LONGEST_LINE = 300
_SHORT_EDIT = 5  # lines: a longer one that returns or catches is likely a new helper


def code_in(lines: Iterable[str]) -> list[str]:
    return [line[:_LONGEST_LINE] for line in lines if not _COMMENT.match(line)]


def without_error_checks(lines: list[str]) -> list[str]:
    return [line for line in lines if not _ERROR_CHECK.search(line)]


def skips_of_new_tests(old: str, new: str) -> Iterator[str]:
    """A test that did not exist cannot be what failed, so to skip it hides nothing."""
    before, after = (
        set(filter(_TEST_START.match, map(str.strip, text.splitlines()))) for text in (old, new)
    )
    if before - after:
        return  # the new one may be an old one, renamed
    depth: int | None = None  # of the new test that this line is in
    decorators: list[str] = []
    for raw in filter(str.strip, new.splitlines()):
        line, indent = raw.strip(), len(raw) - len(raw.lstrip())
        if depth is None or indent <= depth:
            depth = indent if line in after and line not in before else None
        if depth is not None:
            yield from filter(_SKIP.search, (*decorators, line))
        decorators = [*decorators, line] if line.startswith("@") else []


def _more(pattern: re.Pattern[str], out: list[str], put: list[str]) -> str | None:
    added = list(filter(pattern.search, put))
    return added[0] if len(added) > sum(map(bool, map(pattern.search, out))) else None


def how_weakened(out: list[str], put: list[str], may_be_rewritten: bool) -> str | None:
    """A test may be rewritten when the code that it tests was changed on purpose."""
    if line := _more(_SKIP, out, put) or _more(_EMPTY_CHECK, out, put):
        return f"added {line}"
    if len(put) <= _SHORT_EDIT and (line := _more(_ESCAPE, out, put)):
        return f"added {line}"
    if any(map(_TABLE.search, put)):
        return None
    lost, gained = list(filter(CHECK.search, out)), list(filter(CHECK.search, put))
    values = {value for line in lost for value in _LITERAL.findall(line)}
    is_merged = gained and values and values <= set(_LITERAL.findall(" ".join(put)))
    if is_merged and all(map(_is_exact, gained)):
        return None
    if may_be_rewritten and any(map(_is_exact, gained)):
        return None
    if len(lost) > len(gained):
        return f"removed {lost[0]}"
    exact = [list(filter(_is_exact, lines)) for lines in (lost, gained)]
    if len(exact[0]) > len(exact[1]):
        return f"loosened {exact[0][0]}"
    is_test_gone = any(map(_TEST_START.match, out)) and not any(put)
    return f"removed {out[0]}" if is_test_gone else how_left_out(out, put)


def how_left_out(out: list[str], put: list[str]) -> str | None:
    patterns = (LEAVES_OUT, _ALWAYS_PASSES, _SKIP)
    line = next(filter(None, (_more(pattern, out, put) for pattern in patterns)), None)
    return f"added {line}" if line else None


def is_hollow(text: str) -> bool:
    lines = code_in(map(str.strip, text.splitlines()))
    return any(_EMPTY_CHECK.search(line) or _SKIP.search(line) for line in lines) or (
        any(map(_TEST_START.match, lines)) and not any(map(CHECK.search, lines))
    )


def only_values_differ(out: Iterable[str], put: Iterable[str]) -> bool:
    lost, gained = (
        [_LITERAL.sub("", line) for line in code_in(lines) if CHECK.search(line)]
        for lines in (out, put)
    )
    return bool(lost) and lost == gained


def _is_exact(check: str) -> bool:
    """The words of a check's message say nothing about how strict it is."""
    return not (_LOOSE_CHECK.search(_STRING.sub('""', check)) or _EMPTY_CHECK.search(check))
