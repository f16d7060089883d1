"""What stays, what goes in doubt, and what is surely a secret. § is a generated value."""

import base64
import json

import pytest

from hushtrail.scrub import CustomRules, Scrubber, scrub, scrub_value
from tests.scrub.loader import generate

SECRET, TOKEN = generate("certainty", "pw"), generate("certainty", "github")
BEGIN, END = generate("", "begin:private-key"), generate("", "end:private-key")
BODY = [generate(f"line{number}", "body") for number in range(3)]

PLAIN = [
    "--- PASS: TestCart (0.00s)\n    --- PASS: TestCart/v2_empty (0.01s)\nPASS: tests/cart.sh",
    "PASS: the cart adds up\nPASS: 12",
    "  publicKey: toHex(pair.pub),\nSTRIPE_PUBLISHABLE_KEY=§\n{'public_key': '§'}",
    "  queryKey: ['cart', id],",
    "permissions:\n  id-token: write\nsecrets: inherit\nfetch(url, { credentials: 'include' })",
    '{"pass_rate": "0.93", "token_usage": {"input": 12}}\npass_threshold: 0.6\ntoken_type=bearer',
    'ANTHROPIC_API_KEY=sk-ant-...\nOPENAI_API_KEY=sk-…\nGITHUB_TOKEN="ghp_..."\nA_KEY=AKIA...',
    "TOKEN=ghp_xxxx API_KEY=your_api_key SECRET=REDACTED\n- Token: gho_************",
    "  apiKey: apiKey,\n  idToken: googleIdToken,\n  privateKey: new Uint8Array(data.raw),",
    "  refresh_token: refresh_token.clone(),\n  token: this.token,",
]
DOUBTFUL = [
    'const SessionTrailerKey = "Shop-Session"',
    'BasicAuth{Username: "alice", Password: "s3cret"}',
    'const password = "helper-secret"',
    'login({ password: "SecurePass123!" })',
    '  wantToken: "plain-token",',
    "SOURCE_TOKEN=SUPERSECRET123 go run .",
    "JWT_SECRET=e2e-secret-do-not-use-in-production",
    "POSTGRES_PASSWORD: ${DB_PASSWORD:-postgres}",
    "postgres://user:password@localhost/shop postgres://shopdb:shopdb@db/shop",
    '"apiKey": "MY_PROVIDER_API_KEY"',
    '"forgotPassword": "Forgot your password?"\n"password": "Contraseña"',
    "RESET_PASSWORD = 'reset_password'",
    "// a line break in the name would add\n// ADMIN_PASSWORD=stolen",
    "For each case, PASS = `found == wanted`",
    "Password: must be at least 8 characters",
    "private_key: ed25519.Ed25519PrivateKey\nsas_token: AzureMountSasTokenConfig",
    'headers["Authorization"] = f"Basic {base64.b64encode(data).decode()}"',
    'token = r"[-!#0-9a-zA-Z]+"',
    "existingSecret: postgres-credentials-eu",
    "Authorization: Bearer test-token",
    'const AES_KEY = "0123456789abcdef0123456789abcdef"',
    "next_page_token=§ primary_key=§ token_id=§\nSet-Cookie: __cf_bm=§",
    '- staging secrets: `{"total_count":0,"secrets":[]}`',
    "  'X-Shop-Token': 'ghp_user_token_123',",
    "Authorization: Bearer §...",
    "set-cookie: sso_nonce=§; Path=/",
    "AKIA" + "IOSFODNN7EXAMPLE",
    "ghp_" + "abcdefghijklmnopqrstuvwxyz0123456789",
    f"{BEGIN}\nMIIE...\n{END}",
]
SURE = [
    ("DB_PASSWORD=%s", "marmalade"),
    ("// run it with DB_PASSWORD=%s", "otter47lamp"),
    ("export SMTP_PASS='%s'", "Summer2024!"),
    ("db:\n  password: %s # rotate", "hunter22"),
    ("passphrase: %s", "marmalade otter lantern"),
    ('{"user": "app", "password": "%s"}', "marmalade"),
    ('connect(user="app", password="%s")', "Otter!47"),
    ("DB_PASSWORD_PROD=%s", "otter-lantern-9"),
    ("mysql -u app -p%s shop", "marmalade"),
    ("postgres://app:%s@db/shop", "tiger1987"),
    ("SESSION_SECRET=%s", "keyboard-otter"),
    ("API_TOKEN=%s", "zebra-lantern-4821"),
    ('  apiKey: "%s",', SECRET),
    ('  secret: decode("%s"),', SECRET),
    ("Token: %s (made on Monday)", SECRET),
    ("PASS: %s", SECRET),
    ("STRIPE_KEY=%s", "mxj9ohu1ia6eg86nswon"),
    ('  password: "%s",', "zsaJuVNHNZytbvuR"),
    ("API_TOKEN=%s", "KufN*WoX.q@eAy^p"),
    ("API_KEY=%s", "supersecretvalue123"),
    ("SEARCH_QUERY_KEY=%s", SECRET),
    ("TEST_API_KEY=%s", f"test-{SECRET}"),
    ("publicKey: '%s'", TOKEN),
]


def secrets(text, scrubber=None, **options):
    removals = (scrubber or Scrubber()).value(text, **options).removals
    return [(found.name, found.secret.decode()) for found in removals if found.secret]


@pytest.mark.parametrize("text", PLAIN)
def test_what_is_plainly_no_secret_stays(text):
    text = text.replace("§", SECRET)
    assert scrub(text).text == text


def test_plain_members_of_a_json_value_stay():
    value = {"pass_rate": 0.93, "token_usage": {"input": 12}, "id-token": "write"}
    assert scrub_value(value).value == value
    assert SECRET not in str(scrub_value({"token_usage": {"password": "a", "b": SECRET}}).value)


@pytest.mark.parametrize("text", DOUBTFUL)
def test_a_doubtful_value_goes_but_is_neither_sure_nor_learned(text):
    scrubber, text = Scrubber(), text.replace("§", SECRET)
    result = scrubber.text(text)
    assert result.removals and not any(found.secret for found in result.removals)
    spaced = " \n".join(text.replace("=", " ").replace('"', " ").split())
    assert "learned" not in scrubber.text(spaced).rules


@pytest.mark.parametrize(("form", "value"), SURE)
def test_a_credential_is_sure_however_weak(form, value):
    assert [secret for _, secret in secrets(form % value)] == [value]


@pytest.mark.parametrize("shape", ["{a12}", "{a24}", "{h32}", "{b40}", "{l20}", "uuid", "slack"])
def test_no_generated_value_is_taken_for_an_example(shape):
    values = [generate(str(number), shape) for number in range(200)]
    assert [value for value in values if not secrets(f"API_TOKEN={value}")] == []


def test_a_dotenv_file_has_secrets_and_settings():
    text = (
        f"PORT=8143\nDB_PASSWORD=admin123\nMAILER={SECRET}\nNEXT_PUBLIC_SITE={SECRET[::-1]}\n"
        f"GH={TOKEN}\nDATABASE_URL=postgres://app:tiger%401987@db/shop\nPG_PASSWORD=postgres\n"
        "ADMIN_PW=otter47\nPWD=/srv/app\nRELAY=fig-heron-kayak-38\n"
        "GCP_PROJECT=quiet-heron-kayak-38\nASSETS=acme-prod-assets-01\nBUCKET=red-heron-maps-2\n"
    )
    assert secrets(text, dotenv=True) == [
        ("DB_PASSWORD", "admin123"),
        ("MAILER", SECRET),
        ("GH", TOKEN),
        ("DATABASE_URL", "tiger@1987"),
        ("ADMIN_PW", "otter47"),
        ("RELAY", "fig-heron-kayak-38"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        f"BASE={generate('commit', '{h40}')}",
        f"agent=server/{generate('commit', '{h40}')}",
        '  d="M4 12a8 8 0 018-8V0C5.373 0 0 5.373 0 12h4z"',
        "MODEL_MAP=gpt-4=my-gpt4,gpt-4o=my-gpt4o",
        'password = values["password"]',
        'DB_PASSWORD=env("OTHER_NAME")',
        "    password=db_password,",
        "DB_PASSWORD = process.env.DB_PASSWORD",
        "shared_secret = ECDH(own_key, their_key)",
    ],
)
def test_other_text_that_is_read_as_a_dotenv_file_teaches_nothing(line):
    assert secrets(line, dotenv=True) == []


def test_a_secret_is_the_same_however_it_is_written():
    scrubber = Scrubber()
    forms = [
        f"DB_PASSWORD={SECRET}",
        f"password: '{SECRET}' # old",
        {"db": {"password": SECRET}},
        f"./login {SECRET}",
        base64.b64encode(SECRET.encode()).decode(),
    ]
    assert [secret for form in forms for _, secret in secrets(form, scrubber)] == [SECRET] * 5
    key = "\n".join([BEGIN, *BODY, END])
    numbered = "\n".join(f"{n}\t{line}" for n, line in enumerate(key.split("\n")))
    assert secrets(key) == secrets(json.dumps(key)) == secrets(numbered) != []


def test_a_users_pattern_is_always_sure():
    scrubber = Scrubber(CustomRules({"ticket": "ACME-[0-9]{12}"}, []))
    assert secrets("ACME-000000000000", scrubber) == [(None, "ACME-000000000000")]


def test_a_result_does_not_print_its_secrets():
    assert TOKEN[4:] not in repr(Scrubber().text(f"{TOKEN}_key={SECRET} {TOKEN}"))
