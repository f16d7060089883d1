"""How many planted secrets `exposure` lists, and how many other names."""

import json
import random
import string
import subprocess
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bench.real.corpus import Corpus
from bench.rows import Row
from bench.scratch import COMMAND, cli

SESSIONS, ROUNDS = 200, 3
LINES = 200  # of a session, that a copy keeps
ALNUM = string.ascii_letters + string.digits
PEM = "-----%s OPENSSH PRIVATE KEY-----"


class Plant(NamedTuple):
    what: str
    command: str
    output: str


def plants(rng: random.Random) -> Iterator[Plant]:
    """Each has one secret, with a value of its own."""

    def chars(size: int, alphabet: str = ALNUM) -> str:
        return "".join(rng.choices(alphabet, k=size))

    def word() -> str:
        return "".join(chars(1, "bdfgklmnprst") + chars(1, "aeiou") for _ in range(4))

    def hexadecimal(size: int) -> str:
        return chars(size, "0123456789abcdef")

    key = "\n".join([PEM % "BEGIN", *(chars(70) for _ in range(5)), PEM % "END"])
    read = {
        "a GitHub token": ("git remote -v", f"origin https://ghp_{chars(36)}@github.com/a/b"),
        "an Anthropic key": ("env", f"ANTHROPIC_API_KEY=sk-ant-api03-{chars(93)}AA"),
        "an OpenAI key in code": ("cat ai.py", f'client = OpenAI(api_key="sk-proj-{chars(90)}")'),
        "a Stripe key in a log": ("tail app.log", f"charge failed for sk_live_{chars(60)}"),
        "a Slack token": ("cat bot.yml", f"bot: xoxb-{chars(12, string.digits)}-{chars(24)}"),
        "an AWS secret": ("cat ~/.aws/credentials", f"aws_secret_access_key = {chars(40)}"),
        "a JWT": ("./login", f"eyJhbGciOiJIUzI1NiJ9.eyJ{chars(40)}.{chars(43)}"),
        "a private key": ("cat ~/.ssh/id_ed25519", key),
        "a generated password": ("cat .env", f"PORT=8143\nDB_PASSWORD={chars(16)}"),
        "a word as a password": ("cat .env", f"SMTP_PASS={word()}"),
        "a word and a year": ("cat db.yml", f"db:\n  password: {word().title()}2024!"),
        "a passphrase": ("cat backup.toml", f'passphrase = "{word()} {word()} {word()}"'),
        "a password in JSON": ("cat app.json", f'{{"user": "app", "password": "{word()}77"}}'),
        "a password in a URL": ("cat .env", f"DATABASE_URL=postgres://app:{word()}9@db/shop"),
        "a hex secret": ("cat secrets.yml", f"secret_key_base: {hexadecimal(64)}"),
        "a UUID as a key": ("cat app.ini", f"api_key = {uuid.UUID(hexadecimal(32))}"),
        "a key in a test": ("cat pay.test.ts", f"const client = pay({{ apiKey: '{chars(32)}' }});"),
        "an unnamed .env value": ("cat .env.local", f"MAILER={chars(32)}"),
    }
    sent = {
        "a bearer token": f"curl -H 'Authorization: Bearer {chars(40)}' localhost:8143/me",
        "a password flag": f"mysql -u app -p{word()}42 shop",
        "an exported token": f"export DEPLOY_TOKEN={hexadecimal(40)}",
    }
    yield from (Plant(what, *call) for what, call in read.items())
    yield from (Plant(what, command, "done") for what, command in sent.items())


def copy_with(plant: Plant, source: Path | None, number: int, folder: Path) -> None:
    """The start of a Claude Code session, under a new id and directory, and then one more call."""
    session = {"sessionId": str(uuid.UUID(int=number)), "cwd": f"/planted/{number}"}
    use = {"type": "tool_use", "id": "plant", "name": "Bash", "input": {"command": plant.command}}
    result = {"type": "tool_result", "tool_use_id": "plant", "content": plant.output}
    lines = [line for line in objects(source) if "sessionId" in line] if source else []
    for role, block in (("assistant", use), ("user", result)):
        message = {"role": role, "content": [block]}
        lines.append({"type": role, "message": message, "timestamp": "2099-01-01T00:00:00.000Z"})
    text = "".join(json.dumps(line | session) + "\n" for line in lines)
    (folder / f"{session['sessionId']}.jsonl").write_text(text)


def objects(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for _, line in zip(range(LINES), file, strict=False):
            try:
                value = json.loads(line)
            except ValueError:
                continue
            if isinstance(value, dict):
                yield value


def exposure() -> list[dict[str, Any]]:
    done = subprocess.run([*COMMAND, "exposure", "--json"], check=True, capture_output=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def run(corpus: Corpus, note: Callable[[str], None]) -> Iterator[Row]:
    folder, rng = corpus.imported / "planted", random.Random(0)
    others = {}
    for entry in exposure():
        others.setdefault(entry["name"] or entry["kind"], entry)
    for name, entry in others.items():
        note(f"listed: {name}, {entry['direction']} in {entry['where']} {entry['subject']!r:.100}")

    folder.mkdir()
    small = [path for path in corpus.files if path.stat().st_size < 300_000]
    planted = [plant for _ in range(ROUNDS) for plant in plants(rng)]
    for number, plant in enumerate(planted):
        copy_with(plant, rng.choice(small) if small else None, number, folder)
    cli("import", folder)
    found = {entry["directory"] for entry in exposure() if entry["last"].startswith("2099")}
    missed = [plant for number, plant in enumerate(planted) if f"/planted/{number}" not in found]
    for plant in missed:
        note(f"not listed: {plant.what}")

    total, sessions = len(planted), len(corpus.files)
    yield Row("planted secrets listed", total - len(missed), total, "secrets", "planted", ">= 1")
    against = f"{sessions} sessions / {SESSIONS}"
    yield Row("other names listed", len(others), sessions / SESSIONS, "names", against, "<= 10")
