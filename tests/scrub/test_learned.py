import base64
import json
import pickle
import textwrap
from functools import partial
from hashlib import sha256
from urllib.parse import quote, quote_plus

import pytest

from hushtrail.scrub import Scrubber, learned
from tests.scrub.loader import generate

SECRET = generate("learned", "pw")
AWKWARD = SECRET + '/+ "é\\?>~'
LEARNED = "[REDACTED:learned]"


def knows(scrubber, value):
    return scrubber.text(f"see {value} here", learn=False).text == f"see {LEARNED} here"


@pytest.mark.parametrize(
    "shown",
    [
        "DB_PASSWORD=%s",
        "I set TOKEN=%s.",
        "password: %s # rotate",
        '{"apiKey": "%s"}',
        "x --token %s",
        "Authorization: Bearer %s",
        "postgres://app:%s@db/x",
    ],
)
def test_a_secret_that_was_shown_goes_bare_in_its_own_run_only(shown):
    scrubber = Scrubber()
    scrubber.text(shown % SECRET)
    assert knows(scrubber, SECRET)
    assert not knows(Scrubber(), SECRET)


@pytest.mark.parametrize(
    "form",
    [
        base64.b64encode(AWKWARD.encode()).decode(),
        base64.b64encode(AWKWARD.encode() + b"\n").decode(),
        base64.urlsafe_b64encode(AWKWARD.encode()).decode().rstrip("="),
        AWKWARD.encode().hex(),
        AWKWARD.encode().hex().upper(),
        quote(AWKWARD),
        quote(AWKWARD, safe=""),
        quote_plus(AWKWARD),
        quote(quote(AWKWARD, safe=""), safe=""),
        quote_plus(AWKWARD).replace("~", "%7E"),
        json.dumps(AWKWARD)[1:-1],
        json.dumps(AWKWARD, ensure_ascii=False)[1:-1].replace(">", "\\u003e"),
        json.dumps(AWKWARD, ensure_ascii=False)[1:-1],
    ],
    ids=range(13),
)
def test_encoded_forms_go(form):
    scrubber = Scrubber()
    scrubber.value({"password": AWKWARD})
    assert knows(scrubber, form)


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_secret_goes_inside_longer_base64(user):
    scrubber = Scrubber()
    scrubber.learn(f"TOKEN={SECRET}")
    encoded = base64.b64encode(f"{user}:{SECRET}:rest".encode()).decode()
    left = scrubber.text(encoded).text.replace(LEARNED, "")
    assert len(encoded) - len(left) >= len(SECRET) * 4 // 3 - 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n    "])
@pytest.mark.parametrize(("encode", "width"), [(base64.b64encode, 76), (base64.b16encode, 60)])
def test_a_secret_goes_wherever_the_encoder_breaks_its_lines(encode, width, line_end):
    scrubber = Scrubber()
    scrubber.learn(f"TOKEN={SECRET}")
    for before in range(70):
        encoded = encode(f"{'x' * before}{SECRET}{'y' * 60}".encode()).decode()
        lines = line_end.join(textwrap.wrap(encoded, width))
        left = "".join(scrubber.value([lines]).value[0].replace(LEARNED, "").split())
        assert len(encoded) - len(left) >= len(SECRET) * 4 // 3 - 1
        assert left.endswith(encoded[-60:])


def test_a_password_goes_as_javascript_encodes_it():
    scrubber = Scrubber()
    scrubber.value({"password": f"{SECRET}!@(x)"})
    assert knows(scrubber, f"{SECRET}!%40(x)")


def test_a_password_that_ends_like_a_file_is_learned():
    scrubber = Scrubber()
    scrubber.learn(f"PASSWORD={SECRET}.abc")
    assert knows(scrubber, f"{SECRET}.abc")


def test_a_token_goes_once_it_is_glued_into_a_word():
    scrubber, token = Scrubber(), generate("learned", "github")
    scrubber.text(token)
    assert scrubber.value([f"x{token}"]).value == [f"x{LEARNED}"]


def test_an_earlier_bare_appearance_goes_too():
    assert Scrubber().text(f"{SECRET} and TOKEN={SECRET}").rules == {"learned": 1, "assignment": 1}
    result = Scrubber().value({SECRET: [SECRET], "z": [[{"password": SECRET}]]})
    assert SECRET not in json.dumps(result.value)
    assert result.rules == {"learned": 2, "assignment": 1}


def test_learning_can_be_turned_off():
    scrubber = Scrubber()
    scrubber.text(f"TOKEN={SECRET}", learn=False)
    scrubber.value({"token": SECRET}, learn=False)
    assert not knows(scrubber, SECRET)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("PASSWORD", value) for value in ("true", "admin", "8080", "postgres", "password123")),
        ("TOKEN_URL", "https://login.example.com/oauth2/v2"),
        ("token", "currentAccessToken"),
        ("SECRET", "my-app-db-secret"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/srv/keys/a1b2c3d4e5f6.json"),
        ("primary_key", "customer_id"),
        ("primary_key", generate("learned", "uuid")),
        ("cache_key", generate("learned", "{h40}")),
        ("token_expires", "1790003600"),
        ("HOST", "db-a1b2c3d4e5f6.eu-west-3.example.com"),
        ("MODEL", "claude-opus-4-1-20250805"),
        ("NODE_ENV", "development"),
        ("HANDLER", "getUserByName2"),
        ("SCHEME", "OAuth2PasswordBearer"),
        ("STORAGE", "S3Boto3Storage"),
        ("PASSWORD", "your_password_here"),
        ("GIT_SHA", generate("learned", "{h40}")),
        ("DATABASE_URL", "postgres://db1.example.com:5432/orders"),
    ],
)
def test_ordinary_values_are_not_learned(name, value):
    scrubber = Scrubber()
    assert value not in scrubber.text(f"{name}={value}", dotenv=True).text
    assert scrubber.text(value).text == value


@pytest.mark.parametrize("shape", ["{l20}", "{w16}", "uuid", "{h32}", "awssecret"])
def test_a_secret_of_any_alphabet_is_learned(shape):
    scrubber, secret = Scrubber(), generate("learned", shape)
    scrubber.text(f"API_TOKEN={secret}")
    assert knows(scrubber, secret)


def test_a_generated_dotenv_value_is_learned():
    scrubber = Scrubber()
    scrubber.text(f"MAILER={SECRET} # old\n", dotenv=True)
    assert knows(scrubber, SECRET)


def test_a_transcript_is_learned_from_even_where_it_is_cut():
    first, second, third = (generate("learned", f"pw{n}") for n in (2, 3, 4))
    lines = [
        json.dumps({"content": f"a\npassword: {first}\nb"})[8:],
        json.dumps({"input": {"password": AWKWARD}, "content": f"a\n  token: {second}"}),
        json.dumps({"content": f"A=1\nDB_PASS={third}\nB=2 and so on"})[:-6],
    ]
    scrubber = Scrubber()
    scrubber.learn("\n".join(lines))
    assert all(knows(scrubber, secret) for secret in (first, second, third, AWKWARD))


def many(count):
    return [f"k{sha256(str(number).encode()).hexdigest()[:23]}Z" for number in range(count)]


def spelled(number):
    return str(number).translate(str.maketrans("0123456789", "bcdfghjklm"))


@pytest.mark.parametrize(
    ("line", "is_one_text"),
    [
        ("db_password={value}", True),
        ("{name}_token={value}", True),
        ("api_token={value}", False),
        ("ghp_{value}0123456789a", False),
    ],
)
def test_a_flood_evicts_no_credential(line, is_one_text, monkeypatch):
    monkeypatch.setattr(learned, "MAX_SECRETS", 200)
    lines = [line.format(name=spelled(n), value=value) for n, value in enumerate(many(900))]
    scrubber, (first, second) = Scrubber(), (generate("flood", f"pw{n}") for n in (2, 3))
    scrubber.text(f"db_password: {first}")
    for number, text in enumerate(["\n".join(lines)] * 2 if is_one_text else lines):
        scrubber.learn(text)
        if number in (0, 450):
            scrubber.learn(f"MAIL_API_KEY={second if number or is_one_text else SECRET}")
    assert scrubber.forgot
    assert knows(scrubber, first) and knows(scrubber, second)


@pytest.mark.parametrize("count", [3, 150])
def test_few_and_many_secrets_are_found_at_any_place_and_in_any_form(count):
    scrubber, secrets = Scrubber(), [*many(count), "a1!b2@c3", "x1x1x1x1x1x1", AWKWARD]
    scrubber.value([{"password": secret} for secret in secrets])
    for number, secret in enumerate(secrets[-6:] * 4):
        raw, before = secret.encode(), "~" * (number // 6)
        for form in (secret, raw.hex(), base64.b64encode(raw).decode(), quote(secret)):
            assert scrubber.text(before + form).text == before + LEARNED


@pytest.mark.parametrize("form", [r"it\'s\ \$5\ Zq81", r"it's \$5 Zq81", r"it'\''s $5 Zq81"])
def test_a_password_goes_as_a_shell_needs_it(form):
    scrubber = Scrubber()
    scrubber.value({"password": "it's $5 Zq81"})
    assert knows(scrubber, form)


def test_a_secret_goes_from_spaced_hex():
    scrubber = Scrubber()
    scrubber.learn(f"TOKEN={SECRET}")
    dump = "\n ".join(textwrap.wrap(SECRET.encode().hex(" "), 48))
    assert scrubber.text(f"od: {dump} 0a").text == f"od: {LEARNED} 0a"


def test_what_a_run_has_learned_is_a_small_value():
    scrubber, secrets = Scrubber(), many(512)
    scrubber.text("\n".join(f"TOKEN={secret}" for secret in secrets))
    pickled = pickle.dumps(scrubber.learned)
    assert len(pickled) < 200_000
    assert all(map(partial(knows, Scrubber(learned=pickle.loads(pickled))), secrets))


def test_the_longest_secrets_fit():
    scrubber = Scrubber()
    secrets = [generate(f"long{n}", "{u4000}") for n in range(4)]
    for secret in secrets:
        scrubber.value({"token": secret})
    assert all(knows(scrubber, secret) for secret in secrets)
