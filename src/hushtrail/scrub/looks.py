"""Tell a generated value from a word, a name or a path, by its characters alone."""

import re
from itertools import pairwise

_DIGIT = re.compile(rb"\d")
_LETTER = re.compile(rb"[A-Za-z]")
_CHUNK = re.compile(rb"[A-Za-z0-9]{8,}")
_RUN = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+|\d+")
_NUMBERED_WORDS = re.compile(
    rb"(?:[a-z]{3,}+|[A-Z][a-z]{2,}+|By|To|Of|In|On|Id|Is|\d++(?=[A-Z][a-z]{3}|$))++"
)
_PLACE = re.compile(
    rb"[a-z][a-z0-9+.-]*://.*|arn:.*|[A-Za-z]:[\\/].*|[.~]{1,2}/.*|/(?:[a-z._-]+|Users)(?:/.*)?"
    rb"|(?:[\w.+-]+@)?[a-z0-9-]+(?:\.[a-z0-9-]+)*\.(?:[a-z]{2,12}|\d{1,3})(?::\d+)?(?:/.*)?"
    rb"|[\w./-]+\.[a-z]{2,4}|\d{4}-\d\d-\d\d.*"
)
_WORDS = re.compile(rb"(?:[A-Za-z]+\d{0,2}|\d+)(?:[ _./:-]+(?:[A-Za-z]+\d{0,2}|\d+))+")
_LONG_WORD = re.compile(rb"(?:[A-Z]|(?<![A-Za-z]))[a-z]{2,}")
_ALPHANUMERIC = re.compile(rb"[A-Za-z0-9]+")
# Each letter, and those that often follow it in English. Three random pairs in five are not here.
_FOLLOWERS = (
    b"a:bcdfgiklmnprstuvwxy b:aeijlorsuy c:acehiklorstuy d:adegilmorsuvy e:abcdefgiklmnopqrstvwxy "
    b"f:aefilortuy g:aeghilnorsuy h:aeinortuy i:abcdefgklmnoprstvxz j:aeosu k:aeinsy "
    b"l:adefilopstuvy m:abeilmopsuy n:acdefgiklnopstuvy o:abcdefgiklmnoprstuvwxy p:adehiloprstuy "
    b"q:u r:abcdefgiklmnoprstuvy s:acehiklmnopstuwy t:acehiloprstuwy u:abcdefgilmnprst v:aeio "
    b"w:aehinors x:aceipt y:eimnopst z:aeio"
)
_USUAL_PAIRS = frozenset((row[0], after) for row in _FOLLOWERS.split() for after in row[2:])
_IN_ONE_CASE = re.compile(  # hex, a UUID and base36
    rb"(?i:(?=.*\d)[0-9a-f]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    rb"|(?=.*\d[a-z])[a-z0-9]{20,}"
)


def is_mixed(value: bytes, size: int = 8) -> bool:
    """Whether it is at least this long and holds both letters and digits."""
    return len(value) >= size and bool(_DIGIT.search(value) and _LETTER.search(value))


def is_random(value: bytes) -> bool:
    """Whether some stretch of it changes between capitals, small letters and digits too often."""
    for chunk in _CHUNK.findall(value):
        runs = len(_RUN.findall(chunk))
        # Letters alone must change more often, or camelCase would pass for random.
        needed = max(5, len(chunk) / 2.8) if chunk.isalpha() else max(4, len(chunk) / 5)
        if runs >= needed and not _NUMBERED_WORDS.fullmatch(chunk):
            return True
    return False


def is_generated(value: bytes) -> bool:
    """Whether it is random, and no identifier such as OAuth2PasswordBearer or ed25519Seed."""
    value = value[:256]
    if _IN_ONE_CASE.fullmatch(value):
        return True
    return (is_random(value) or _is_gibberish(value)) and not _is_title(value)


def _odd_pairs(letters: bytes) -> int:
    return sum(pair not in _USUAL_PAIRS for pair in pairwise(letters.lower()))


def _is_gibberish(value: bytes) -> bool:
    """Whether its letters spell nothing. That shows also where their case seldom changes."""
    chunks = [_RUN.findall(chunk) for chunk in _ALPHANUMERIC.findall(value)]
    runs = [run for chunk in chunks for run in chunk]
    size = sum(map(len, runs))
    scraps = sum(len(run) <= 2 for chunk in chunks if len(chunk) > 1 for run in chunk)
    oddities = scraps + sum(_odd_pairs(run) for run in runs if run.isalpha())
    return size >= 10 and oddities >= max(4, size / 3)


def _is_title(value: bytes) -> bool:
    words = [word for word in _LONG_WORD.findall(value) if _odd_pairs(word) * 6 <= len(word)]
    letters = len(value.translate(None, b"0123456789"))
    return any(len(word) > 3 for word in words) and sum(map(len, words)) * 4 >= letters * 3


def is_words(value: bytes) -> bool:
    """Whether it is several words or numbers, such as my-app-db2."""
    return _WORDS.fullmatch(value) is not None


def is_place(value: bytes) -> bool:
    """Whether it is a URL, a path, a host, an address or a date."""
    return _PLACE.fullmatch(value[:256]) is not None
