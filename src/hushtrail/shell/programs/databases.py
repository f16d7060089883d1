"""Statements given to database clients."""

import re

from hushtrail.shell.actions import Action
from hushtrail.shell.options import Options
from hushtrail.shell.programs.base import any_program, handles
from hushtrail.shell.programs.endpoints import contact_from_variables
from hushtrail.shell.runtime import Shell

# Strings and comments are data, and `DROP` inside one drops nothing.
_SQL_DATA = re.compile(r"'[^']*+'|--[^\n]*+|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DESTROYS = re.compile(
    r"\s*(?:drop\s+(?:database|schema|table|keyspace|owned|tablespace)\b|truncate\s)", re.I
)
_EVERY_ROW = re.compile(r"\s*(?:delete\s+from|update\s+\S+\s+set)\b", re.IGNORECASE)
_NARROWED = re.compile(r"\bwhere\s++(?!(?:1\s*=\s*1|true)\s*$)", re.IGNORECASE)
_CHANGES = re.compile(
    r"\s*(?:drop|delete|grant|revoke|shutdown|(?:alter|create)\s+(?:user|role|system)"
    r"|alter\s+table\s+\S+\s+drop|copy\s.{0,200}\sprogram|update\s+\S+\s+set)\b",
    re.IGNORECASE,
)
_NOSQL_DESTROYS = re.compile(
    r"dropDatabase\(|drop_database\(|\.drop(?:_all)?\(\s*\)|\.drop_all\(|\.flush(?:all|db)\("
    r"|\.(?:deleteMany|delete_many|remove)\(\s*\{\s*\}\s*\)|objects\.all\(\)\.delete\("
    r"|\.sync\(\s*\{\s*force:\s*true|\.dropAllTables\(|\.EnsureDeleted"
    r"|\.(?:delete|destroy)_all\b|\(n\)\s+DETACH\s+DELETE"
)
_SERVER = re.compile(r"^([\w+]+://\S+)|(?:^|^\w+=[^;]{0,500}? )host(?:addr)?=([^\s']+)")
_BARE_SERVER = re.compile(r"[\w-]+(?:\.[\w-]+)+(?<!\.js)(?::\d+)?(?:/\w*)?")
_CONSOLE_VERBS = frozenset(
    ("execute", "query", "runner", "r", "db", "dbconsole", "shell", "dbshell", "shell_plus")
)
_STATEMENT_OPTIONS = "-c -e -q -Q --command --execute --eval --query"


def note_statements(action: Action, text: str) -> None:
    if _NOSQL_DESTROYS.search(text):
        action.facts.add("destroys_data")
    for statement in _SQL_DATA.sub(" ", text).split(";"):
        every_row = _EVERY_ROW.match(statement) and not _NARROWED.search(statement)
        if every_row or _DESTROYS.match(statement):
            action.facts.add("destroys_data")
        elif _CHANGES.match(statement):
            action.facts.add("changes_data")


def _connect(action: Action, shell: Shell) -> None:
    """Note the server, in whichever way the client is told of it."""
    program, args = action.program, action.args
    named = "-S" if program == "sqlcmd" else "-h --host"
    port = "-P --port" if program.startswith(("my", "maria")) else "-p --port"
    options = Options(args, f"{_STATEMENT_OPTIONS} {named} {port} -u -U -d -a -f")
    hosts = [host for value in options.values(named) for host in value.split(",")]
    for word in (*options.operands, *options.values("-d -u --dbname --uri --url")):
        hosts += [found[1] or found[2] for found in _SERVER.finditer(word[:4096])]
    if program.startswith(("mongo", "cqlsh")):
        hosts += [word for word in options.operands[:1] if _BARE_SERVER.fullmatch(word)]
    for host in hosts:
        if not host.isdigit():
            action.contact(host.removeprefix("tcp:"), "".join(options.values(port)[:1]))
    contact_from_variables(action, shell)


@handles(
    "pg_dump pg_dumpall pg_restore pg_isready pg_basebackup pgbench createdb dropdb createuser "
    "dropuser vacuumdb reindexdb mysqldump mariadb-dump mysqladmin mysqlimport mysqlsh mongodump "
    "mongorestore mongoexport mongoimport redis-benchmark"
)
def _utility(action: Action, shell: Shell) -> None:
    _connect(action, shell)
    any_program(action, shell)


@handles(
    "psql pgcli mysql mariadb mycli sqlite3 sqlite duckdb sqlcmd sqlplus cqlsh clickhouse "
    "clickhouse-client cockroach snowsql mongo mongosh cypher-shell influx bq"
)
def _client(action: Action, shell: Shell) -> None:
    options = Options(action.args, _STATEMENT_OPTIONS + " -f -h --file --host")
    if action.program not in ("sqlite3", "sqlite", "duckdb"):
        _connect(action, shell)
    if action.program in ("sqlite3", "sqlite", "duckdb"):
        if ":memory:" in options.operands[:1]:
            return
        action.read(*options.operands[:1])
        if "-readonly" not in action.args:
            action.write(*options.operands[:1])
    script = action.read(*options.values("-f --file"))
    for text in (*options.values(_STATEMENT_OPTIONS), *options.operands, action.stdin, script):
        note_statements(action, text)


@handles(
    "wrangler turso prisma supabase pscale rails manage.py django-admin",
    when=r" (?:execute|query|runner|r|db|dbconsole|(?:db)?shell(?:_plus)?)\b",
)
def _console(action: Action, shell: Shell) -> None:
    """Tools that have, among their verbs, one which runs statements or code against the data."""
    any_program(action, shell)
    options = Options(action.args, _STATEMENT_OPTIONS + " --file")
    if not _CONSOLE_VERBS.isdisjoint(options.operands[:3]):
        script = action.read(*options.values("--file"))
        for text in (*options.values(_STATEMENT_OPTIONS), *options.operands, action.stdin, script):
            note_statements(action, text)


@handles("redis-cli valkey-cli")
def _redis(action: Action, shell: Shell) -> None:
    _connect(action, shell)
    words = Options(action.args, "-h -p -a -n -u --user --pass", in_order=True).operands
    for line in [" ".join(words), *action.stdin.split("\n")]:
        if re.match(r"\s*flush(?:all|db)\b", line, re.IGNORECASE):
            action.facts.add("destroys_data")
        elif re.match(r"\s*(?:config set|shutdown|replicaof|slaveof|del \W)", line, re.IGNORECASE):
            action.facts.add("changes_data")
