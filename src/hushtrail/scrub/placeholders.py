"""Values that stay: references, placeholders, types and code."""

import re

from hushtrail.scrub.looks import is_generated, is_mixed, is_random
from hushtrail.scrub.names import names_fact
from hushtrail.scrub.spans import MARKER, PASSWORD, POSSIBLE

_VARIABLE = (
    rb"\$(?:(?i:env):\w++|[A-Z0-9_]++(?![a-z])|[A-Za-z_]++(?:(?:\.|->)[A-Za-z_]++)*+(?!\d)|[@*])"
)
_TEMPLATE = rb"\$?\{\{.{0,300}?\}\}\}?|\{%.{0,300}?%\}|<%.{0,300}?%>|#\{[^{}\n]{0,300}\}"
_EXPANSION = rb"\$\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]{0,100}+\}){0,200}+\}){0,300}+\}"
_COMMAND = rb"\$\((?:[^()\n]|\((?:[^()\n]|\([^()\n]{0,100}+\)){0,200}+\)){0,500}+\)"
_ANGLED = rb"<[^<>\n]{1,80}+>"
_FIELD = rb"\{(?:\d|[A-Za-z_][\w.]{0,60}+(?:\[[^\]\n]{1,40}\]|\(\))?)?(?:![rs])?\}"

# One of these may hold blanks and quotes, and is still a single word.
EXPRESSION = re.compile(b"|".join((_TEMPLATE, _EXPANSION, _COMMAND, _ANGLED)))
_REFERENCE = re.compile(
    rb"\\?(?:(?P<template>%b)|(?P<expansion>%b)|(?P<command>%b)|(?P<field>%b)|%b|%b|%b|%b)"
    % (
        *(_TEMPLATE, _EXPANSION, _COMMAND, _FIELD, _VARIABLE, _ANGLED, MARKER),
        rb"%[A-Za-z_]\w*%|![A-Z][A-Z_]*!|%(?:\(\w+\))?[srvdq]\b",
    )
)
_JOINT = re.compile(rb"""[\s:/.,;@_"'-]*""")
_DEFAULT = re.compile(rb"\$\{[#!]?([\w.-]+?)(?:\[[\w@*]{1,40}\])?(:[-=+]|:|[=+]|(?<=[A-Z])-)(.*)\}")
_SHELL_OPERATOR = re.compile(rb"\$\{[\w.]++(?::?\?(?!\?)|[#%/])")
_QUOTED_STRING = re.compile(rb"""(["'`])(?!\1).+?\1""")
_PRINTS_LITERAL = re.compile(rb"""\$\((?:echo|printf)\s+(?:-\w+\s+)?+(?!["']?[$%])""")
_LITERAL_DOLLAR = re.compile(rb"\$[A-Z]+\d[A-Z0-9]*")

_PRIMITIVE = (
    rb"(?:(?i:str(?:ing)?|bytes|int(?:eger)?|bool(?:ean)?|number|float|object|any|unknown|void)"
    rb"|&(?:'\w+ )?str|[iu](?:8|16|32|64|size)|dict|list|Buffer|Uint8Array|Date|char(?:\[\]| ?\*)?"
    rb"|(?i:long|double|byte|text|uuid|(?:var)?char\(\d+\))|Secret(?:Str(?:ing)?|Bytes)|SecureString"
    rb"|None|null|nil|undefined|[Tt]rue|[Ff]alse)"
)
_GENERIC = (
    rb"(?:(?:[a-z_]++(?:\.|::))*+[A-Z][A-Za-z_.:]{0,60}+|std::\w++|list|dict|tuple|set|type|map|array)"
    rb"(?:<[\w<>\[\](), |&'.:?*-]{1,120}>|\[[A-Za-z_\[\], |.]{1,120}\])"
)
_CLASS = (
    rb"(?!My|Super|Top)(?:[a-z]++\.)?(?:(?:[A-Z][a-z]*+){0,6}?(?:Token|Key|Credentials?|Provider|Type|Kind)"
    rb"|Secret|T)\b"
)
_BYTE_ARRAY = rb"\[u8(?:; ?\w{1,20})?\]"
_ONE_TYPE = rb"[*&]?(?:impl |dyn |mut |\[\d{0,4}\])?(?:%b)(?:\[\])?[?!]?" % b"|".join(
    (_GENERIC, _PRIMITIVE, _CLASS, _BYTE_ARRAY)
)
TYPE = rb"%b(?: ?\| ?%b){0,8}" % (_ONE_TYPE, _ONE_TYPE)
SIZE = rb"\(?\d[\d,.]{0,15} ?(?:bytes?|bits|char(?:acter)?s|[kKMG]i?B)\b\)?"
_NOTHING = re.compile(
    rb"%b|%b|%b|[{\[(]{1,3}|[|>][-+0-9]{0,2}|\[\]|\*+|\.\.\.|\xe2\x80\xa6|~|\[[A-Z]{3,8}\]|\\"
    % (_PRIMITIVE, rb"[A-Z][A-Za-z]+<[\w<>, &]+>", SIZE)
)
# A vendor's prefix with the rest left out, or words that ask for the real value.
_LEFT_OUT = re.compile(
    rb"(?:(?:[A-Za-z]{1,10}\d{0,2}[_.-]){1,3}|[A-Za-z]{2,4}|0x)?"
    rb"(?:\.{3}|\xe2\x80\xa6|\*{3,}+|x{3,}+|X{3,}+|(?i:your(?:[_ -][a-z]{1,12}+){1,5}+))"
    rb"|\[?(?i:redacted)\]?"
)
_SWITCH = re.compile(
    rb"(?i)read|write|inherit|include|omit|same-origin|yes|no|on|off|(?:en|dis)abled"
)
_SMALL_NUMBER = re.compile(rb"-?\d{1,3}\.\d+%?|\d{1,3}%")
_TEST_RESULT = re.compile(rb"(?:Test|Example|Benchmark|Fuzz|test)[A-Z_s/].*|\d{1,3}|\S+ +[^\s#].*")
_STRING = re.compile(rb"""["'`]([^"'`]*)""")
_MEMBER = re.compile(
    rb"(?:new |await |[!&*]{1,2})?+(?:(?P<word>[A-Za-z_][\w$]*+)|.*[(\[.].*)(?:[,;]| \{)"
)
_JOINED_WORDS = re.compile(rb"[a-z]++(?:[A-Z][a-z]++|[A-Z]{2,4}+|_[a-z]++)++")

ENVIRONMENT_READ = re.compile(
    rb"os\.(?:environ|[gG]etenv)\b|process\.env\b|import\.meta\.env\b|System\.getenv\b|ENV\["
)
_CALL_OR_SUBSCRIPT = re.compile(rb"[A-Za-z_$][\w$]*+(?:(?:\??\.|::|->)[\w$]++)*+(?:!?[(\[]|<[A-Z])")
_TEXT_AFTER_BRACKET = re.compile(rb"""\A[^"']*[)\]]\w""")
_CLOSED_OR_QUOTED = re.compile(rb"""[)\]"',]|[(\[]\Z""")
_ATTRIBUTE = re.compile(rb"[A-Za-z_$@][\w$]*+(?:(?:[?!]?\.|::|->)[A-Za-z_$#][\w$]*+)++")
_SNAKE_CASE = re.compile(
    rb"_*+(?:[a-z][a-z0-9]*+(?:_++[a-z0-9]*+)++|[A-Z]++\d?(?:_[A-Z0-9]++)++)|_\w+"
)


def is_placeholder(value: bytes, quote: bytes = b"") -> bool:
    """Whether a value, without its quotes, holds no literal that could be the secret."""
    value = value.strip()
    if not value or _NOTHING.fullmatch(value) or _LEFT_OUT.fullmatch(value):
        return True
    if quote == b"'" and _LITERAL_DOLLAR.fullmatch(value):
        return False
    position = 0
    while position < len(value):
        reference = _REFERENCE.match(value, position)
        if not reference or _carries_literal(reference):
            return False
        joint = _JOINT.match(value, reference.end())
        position = joint.end() if joint else reference.end()
    return True


def is_plain(name: bytes, value: bytes, trust: int) -> bool:
    """Whether a literal is plainly no secret: id-token: write, pass_rate: 0.93."""
    if trust >= PASSWORD:
        return False
    if _SWITCH.fullmatch(value) or _SMALL_NUMBER.fullmatch(value):
        return True
    return trust <= POSSIBLE and names_fact(name) and not is_generated(value)


def is_test_result(name: bytes, text: bytes) -> bool:
    """Test runners write PASS, a colon and what passed."""
    if name != b"PASS" or not _TEST_RESULT.fullmatch(text):
        return False
    first = text.split()[0]
    return first.startswith(b"Test") or not (is_mixed(first) and is_generated(first))


def is_member(name: bytes, text: bytes, trust: int) -> bool:
    """Whether the rest of a line is code that gives a member its value: toHex(pair.pub),"""
    found = _MEMBER.fullmatch(text[:300])
    if not found or len(text) > 300:
        return False
    if word := found["word"]:
        is_name = word.lower() in name.lower() or _JOINED_WORDS.fullmatch(word)
        return bool(is_name) and not is_random(word)
    strings = _STRING.findall(text)[::2]
    if any(trust > POSSIBLE or is_generated(string) for string in strings):
        return False
    code = text.removeprefix(b"new ").removeprefix(b"await ").lstrip(b"!&*")
    return (
        is_code(code.split()[0])
        if code[0] not in b"[("
        else trust <= POSSIBLE and not is_random(text)
    )


def _carries_literal(reference: re.Match[bytes]) -> bool:
    if reference["template"]:
        return _QUOTED_STRING.search(reference[0]) is not None
    if reference["command"]:
        return _PRINTS_LITERAL.match(reference["command"]) is not None
    if reference["field"]:
        return is_random(reference[0])
    return bool(reference["expansion"]) and has_default(reference["expansion"])


def has_default(expansion: bytes) -> bool:
    """Whether ${...} has a default, assignment or alternate that is itself a literal."""
    found = _DEFAULT.fullmatch(expansion)
    if not found:
        return not _SHELL_OPERATOR.match(expansion) and bool(_QUOTED_STRING.search(expansion))
    name, operator, word = found.groups()
    if operator == b":":
        if name.lower() == b"env" or word[:1] in b" \t?(":
            return False
        if word[:1].isdigit():  # bash's substring, unless only Spring could have written it
            return b"." in name or (word.isalnum() and is_mixed(word))
    return not is_placeholder(word.strip(b"\"'"))


def is_code(word: bytes) -> bool:
    """Whether a word is a call, a subscript, an attribute or a snake_case identifier."""
    if _TEXT_AFTER_BRACKET.search(word) or (is_random(word) and not _CLOSED_OR_QUOTED.search(word)):
        return False
    found = (
        _CALL_OR_SUBSCRIPT.match(word)
        or _ATTRIBUTE.fullmatch(word.rstrip(b"!:,)"))
        or _SNAKE_CASE.fullmatch(word.rstrip(b":,)"))
    )
    return found is not None and not is_random(found[0])
