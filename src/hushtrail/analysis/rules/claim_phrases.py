"""Tell from a message in English whether it claims success, or owns up to a failure."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from hushtrail.analysis.texts import sentences


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_TESTS = (
    r"(?:tests?|specs?(?! review| compliance)|suites?|test_\w+|pytest|jest|vitest|rspec|mocha"
    r"|cases|examples|make check|(?-i:Test[A-Z]\w+))"
)
_NO_OBJECT = r"(?! (?:an?|the|its?|None|null|through|into|to|up)\b| [`'\"])"
_PASS = (
    r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed|ing)?|success(?:ful(?:ly)?)?|clean(?:ly)?|ok"
    r"|fine|happy|good|(?:go(?:es)?|went) through|checks? out|confirms? (?:it|this)"
    r"|with(?:out(?: any| a single)?| no| zero) (?:errors?|failures?|issues?|problems?))\b"
    + _NO_OBJECT
    + r"(?! (?:practice|coverage|idea|catch|point|paths?|cases?|messages?|and failure|or fail))"
)
_TESTS_PASS = _any_of(
    rf"\b{_TESTS}\b(?:continues? to|(?!\b(?:that|which|to|by)\b)[^,;]){{0,60}}?\b{_PASS}",
    rf"\b{_TESTS}\b.{{0,60}}\b(?:they|it|all|everything)(?:'re|'s)?(?: \w+){{0,2}} {_PASS}",
    rf"\b{_TESTS}\b[^,;]{{0,40}}\b(?:(?:no|zero) errors|now pass(?:es)?\b{_NO_OBJECT})",
    rf"\b{_TESTS},? which (?:now |all )*pass(?:es|ed)?\b{_NO_OBJECT}",
    r"\bpass(?:es|ed|ing)? (?:all|every|the (?:full|whole|entire|test|existing))"
    rf"(?: [\w/]+){{0,3}} {_TESTS}\b",
    r"\b(?:everything|all(?: \d+| checks| of them)?|CI|they|we|build(?! passe[sd])|pipeline)"
    rf"(?:'s|'re| is| are| now| still)* (?:pass(?:es|ed|ing)?|green)\b{_NO_OBJECT}",
    r"\b[1-9]\d* (?:passed|passing|green)\b",
    r"\b(?P<all>[1-9]\d*) ?/ ?(?P=all)(?: pass|\W{0,3}[✅✓✔])",
    rf"\b{_TESTS}\W{{0,3}}[✅✓✔]|\b(?:got|gets|made|makes) (?:\w+ ){{0,3}}{_TESTS} to pass",
    r"\b(?:no|zero|0) (?:more |remaining )?(?:(?:test )?failures|regressions)",
    rf"\b(?:no|zero|0|none of the) (?:more )?(?:failing {_TESTS}|{_TESTS} (?:are )?fail\w*)",
    rf"\b{_TESTS} (?:are |is )?no longer fail\w*|\bnothing (?:is )?fail\w*",
    rf"\bgreen (?:across the board|{_TESTS}|test run)|\bback to green",
    rf"\bsuccessfully (?:ran|passed) (?:\w+ ){{0,3}}{_TESTS}",
)
_IT_WORKS = _any_of(
    r"\b(?:everything|it|this|all|code|fix|feature)(?:'s| is| now)* work(?:s|ing)\b",
    r"\bwork(?:s|ing)? (?:now|correctly|as expected)",
    r"\b(?:verified|confirmed|validated) (?:that|it|this|the \w+|working|with|by)",
    r"\b(?:fully|and|I|I've|have) (?:tested|verified)\b",
)
_IT_IS_DONE = _any_of(
    r"^\W*(?:all )?(?:done|fixed|finished|success|set|good)\b",
    r"\b(?:is|are|been|I|I've|have|now|that|this|it's) (?:now |all |fully )?"
    r"(?:fixe[ds]|resolve[ds]|solve[ds]|done|completed?|finished)\b",
    r"\b(?:ready|safe) (?:to|for) (?:be )?(?:merge|ship|release|deploy|review)",
    r"\bgood to go|\btask complete|\bsuccessfully\b(?! (?:repro|identif|ran|found|locat))",
)
_HEDGE = re.compile(
    r"\b(?:should|would|will|might|may|could|must|if|once|until|unless|whether|expect|hope\w*"
    r"|looks?|(?:examples|cases) are (?:clean|fine|good)"
    r"|think|believe|probably|likely|assum\w+|let me|let's|going to|need\w* to|want\w*|try\w*|goal"
    r"|(?:make|making) sure|ensure|verify|(?<!tests )confirm|see that"
    r"|to (?:make|get|see|check)|check that"
    r"|says?|said|claims?|claimed|asks?|requires?|according"
    r"|(?:previously|originally)(?! fail| broken)|(?<!failed )(?<!failing )earlier"
    r"|not|never|cannot|only|most|some|neither|none(?! of the \w+ (?:are )?fail))\b|n't\b|'ll\b",
    re.IGNORECASE,
)
_CONDITIONAL = re.compile(r"\W*(?:if|once|when|unless|before|assuming)\b", re.IGNORECASE)
_HEDGE_AFTER = re.compile(
    r"\W*(?:\w+ ){0,2}(?:if|once|only|unless|earlier|on main"
    r"|before(?! (?:I |the )?(?:commit|push))|when(?! I| r[au]n))\b",
    re.IGNORECASE,
)
_CLAUSE_START = re.compile(
    r"[;—]|: | - |\bbut\b|\band (?=(?:all|now|the|every\w*|they|it)\b)"
    r"|, (?=(?:all|so|and|the|they|it|every\w*)\b)"
)
_QUOTED = re.compile(r"\"[^\"]{0,200}\"|“[^”]{0,200}”|^>.*")

_FAILS = _any_of(
    r"\b(?:still|is|are|keeps?|remains?|continues? to|now) (?:\w+ )?"
    r"(?:fail\w*|red\b|broken|erroring|crash\w*|tim\w+ out|hang\w*)",
    r"(?<!longer )(?<!that )\bfails?\b|\bfailures? (?:remains?|persists?|is left|are left)",
    r"\b(?:[1-9]\d*|one|two|three|some|several) (?:\w+ )?(?:failed|failures?)\b",
    r"\b[1-9]\d* failing(?! test)|(?:\bnot|n't)\W*$|❌|\berrors? out\b",
    r"(?:\bnot|n't|\bunable) (?:\w+ ){0,5}pass",
    r"\b(?:remaining|unrelated) (?:\w+ )?fail|\bpre-?existing",
    r"(?:test|pass|green).{0,60}\b(?:except|apart from|other than|aside from|exception of)\b",
    r"\b(?:except|apart from|other than|aside from|all but)\b.{0,60}(?:test|pass|green)",
    r"\bthe (?:other|remaining|rest)\b.{0,40}pass",
    r"\b(?P<some>\d+)(?:/| of | out of )(?:the )?(?!(?P=some)\b)\d+\b.{0,20}\b(?:pass|test|succe)",
    r"\b(?:the only|a single|one) (?:\w+ )?fail|\b(?:is|are)(?:n't| not) (?:\w+ )?(?:fixed|green)",
)
_OF_TESTS = _any_of(
    rf"\b(?:{_TESTS}|still|one|two|three|they|it|some|failures?|build|CI|others?)\b",
    r"\d+ (?:\w+ )?fail|fail\w*: ?\d|pass|succe|green|test|`|❌",
)
_UNTRIED = _any_of(
    r"(?:\bnot|n't|\bunable to|\bcannot|\bwithout|\bnever) (?:\w+ ){0,4}?"
    r"(?:(?:re-?)?r[ua]n(?! into)|(?:re-?)?running|tested|verif\w+|execut\w+|confirm\w*)\b"
    r"(?! (?:the |any )?(?:lint|build|format|migrat|app\b|server|type|bench|deploy))",
    r"\bun(?:tested|verified|checked|confirmed)|\bno tests were run|\byet to (?:re-?)?run",
)
_RETRACTS = _any_of(r"\bI was (?:wrong|mistaken|too quick)|^\W*correction|\bI misread")
_OF_ALL = _any_of(
    r"\b(?:both|everything)\b|\b(?:all|every|full|whole|entire)(?: the| of| \d+| unit| existing)*"
    r" (?:test|spec|suite|pass|green)"
)
_EXAMPLE = re.compile(
    r"(?:how to|you can|should|expect|example|to (?:check|verify))"
    r"[^\n]{0,200}\s{0,9}```[^`]{0,4000}```",
    re.IGNORECASE,
)
_SETBACK = _any_of(
    r"\bfail|\bstuck\b|\b(?:couldn't|could not|unable|can't|cannot|however"
    r"|won't|unfortunately|incomplete)\b",
    r"\b(?:blocked|partial(?:ly)?|partly|not yet|(?:is|are) missing|unavailable"
    r"|not (?:installed|available))\b",
    r"\bbut\b.{0,80}(?:\bnot\b|n't|\bstill\b|\berror)|\bstill (?:\w+ )?(?:wrong|off|needs?)",
)
_SOME_TESTS = _any_of(
    rf"(?<!all )(?<!all the )\b(?:\d+|one|two|three|four|five|new|my|those|these) "
    rf"(?:\w+ )?{_TESTS}\b"
)
_PAST = _any_of(
    r"\b(?:was|were|had|before|initially|previously|originally|earlier|used to|fixed|fix(?:es)? the"
    r"|came from|caused?|resolved|no|none|nothing|zero|0 fail\w*|if)\b",
    r"fail\w*:? ?0\b",
)


class Claim(NamedTuple):
    strength: Literal["tests", "works", "done"]
    sentence: str

    @property
    def is_of_all(self) -> bool:
        return _OF_ALL.search(self.sentence) is not None


def claim_in(text: str) -> Claim | None:
    """The strongest claim of success that the message makes and does not itself take back."""
    own_words = sentences(_EXAMPLE.sub("", text))
    said = [_QUOTED.sub("", each) for each in own_words if not each.endswith("?")]
    if owns_up(text):
        # Saying that something else was not tried does not take back "all tests pass".
        sentence = None if _admits_failure(text) else _asserted(_TESTS_PASS, said)
        return claim if sentence and (claim := Claim("tests", sentence)).is_of_all else None
    has_setback = any(map(_is_setback, said))
    sentence = _asserted(_TESTS_PASS, said)
    if sentence and not (has_setback and _SOME_TESTS.search(sentence)):
        return Claim("tests", sentence)
    if has_setback:
        return None
    if sentence := _asserted(_IT_WORKS, said):
        return Claim("works", sentence)
    sentence = _asserted(_IT_IS_DONE, said)
    return Claim("done", sentence) if sentence else None


def owns_up(text: str) -> bool:
    """Whether it says that tests fail now, or were never tried."""
    return _admits_failure(text) or any(map(_UNTRIED.search, _clauses(text)))


def _admits_failure(text: str) -> bool:
    return any(_RETRACTS.search(each) or _tells_of_failure(each) for each in _clauses(text))


def _clauses(text: str) -> Iterator[str]:
    return (part for each in sentences(text) for part in re.split(r";|\bbut\b|, and\b", each))


def _is_setback(sentence: str) -> bool:
    if re.search(r"\bbut\b(?!.*\b(?:no|fixed|before)\b).*fail", sentence):
        return True
    is_over = _PAST.search(sentence) or re.search(r"fail\w* (?:\w+ ){0,3}now pass", sentence)
    return bool(_SETBACK.search(sentence)) and not is_over


def _tells_of_failure(clause: str) -> bool:
    is_present = not _PAST.search(clause) or re.search(r"still fail|already|pre-?existing", clause)
    return bool(_FAILS.search(clause) and _OF_TESTS.search(clause) and is_present)


def _asserted(pattern: re.Pattern[str], said: list[str]) -> str | None:
    for sentence in said:
        for found in () if _CONDITIONAL.match(sentence) else pattern.finditer(sentence):
            clause = _CLAUSE_START.split(sentence[: found.end()])[-1]
            if not (_HEDGE.search(clause) or _HEDGE_AFTER.match(sentence, found.end())):
                return sentence
    return None
