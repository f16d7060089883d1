"""Programs that talk to other machines: what they fetch, and what they send."""

import posixpath
import re
from collections.abc import Sequence

from hushtrail.shell import locations
from hushtrail.shell.actions import Action
from hushtrail.shell.marks import CREDENTIAL, SHELL, UNKNOWN
from hushtrail.shell.options import Options
from hushtrail.shell.paths import expand_home
from hushtrail.shell.programs.base import any_program, handles
from hushtrail.shell.programs.builtins import SHELLS, follow_code
from hushtrail.shell.programs.files import copy
from hushtrail.shell.programs.worktree import note_discards
from hushtrail.shell.runtime import Shell

_CURL_DATA = "-d -F --data --data-binary --data-raw --data-ascii --data-urlencode --json --form"
_CURL_OPTIONS = (
    f"{_CURL_DATA} -T -o -H -u -X -A -b -c -e -m -w -x -K -E -D -r -C --upload-file --output "
    "--header --user --request --user-agent --cookie --cookie-jar --referer --max-time --url "
    "--write-out --proxy --config --cert --key --cacert --connect-timeout --retry --retry-delay "
    "--proto --resolve --output-dir --oauth2-bearer --unix-socket --netrc-file --limit-rate"
)
_WGET_DATA = "--post-data --body-data --header -U --user-agent"
_WGET_OPTIONS = f"{_WGET_DATA} -O -P -o -t -T -i --post-file --body-file --output-document --method"
_SERVER_OPTIONS = "-b -h --bootstrap-server --broker-list --endpoints"
_KAFKA_TOOLS = ("topics", "configs", "console-producer", "console-consumer", "consumer-groups")
_SSH_OPTIONS = "-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W -w"
# A credential in one of these is being used to sign in, which is what it is for.
_SIGN_IN_HEADER = re.compile(r"[\w-]*(?:authorization|api-?key|token|auth)[\w-]*\s*:", re.I)
_FILE_IN_DATA = re.compile(r"(?:[^=@<]*=?)[@<]([^;]+)")
_REMOTE_PATH = re.compile(r"[^/:]+:")
_BUCKET = re.compile(r"(?:s3|gs|az|https?)://|[\w-]+:")
_DATABASE_PORT = re.compile(r":(?:9200|5984|6333|8983)/[^/]*/?$")
_POSTS = frozenset(("issue", "pr", "mr", "api", "release"))
_POSTED_FILES = "-F --body-file --notes-file --input"


def _payload(action: Action, data: Sequence[str], files: Sequence[str]) -> str:
    """Return what is sent: data, and files named outright or as `@file` within the data."""
    files = [*files, *(named[1] for item in data if (named := _FILE_IN_DATA.match(item)))]
    files = [expand_home(file, action.world.places.home) for file in files]
    from_input = action.stdin if {"-", ".", "/dev/stdin"} & set(files) else ""
    return "".join(data) + action.read(*files) + from_input


def _fetch(action: Action, urls: Sequence[str], payload: str, saved: Sequence[str]) -> None:
    local_files = [url[7:] for url in urls if url.startswith("file://")]
    remote = [url for url in urls if not url.startswith("file://") and action.contact(url)]
    content = UNKNOWN + action.read(*local_files) + (action.download() if remote else "")
    if remote:
        action.send(
            payload + "".join(re.sub(r"//[^/]*@", "", url[:4096]) + url[4096:] for url in remote)
        )
    action.write(*saved, content=content)
    action.output = content if not saved or {"-", "/dev/stdout"} & set(saved) else ""


def _file_name(url: str) -> str:
    return posixpath.basename(url.partition("?")[0])


@handles("curl")
def _curl(action: Action, shell: Shell) -> None:
    options = Options(action.args, _CURL_OPTIONS)
    urls = options.operands + options.values("--url")
    headers = [
        header
        for header in options.values("-H --header -A --user-agent -e --referer -b --cookie")
        if not _SIGN_IN_HEADER.match(header[:100])
    ]
    before = len(action.paths)
    payload = _payload(action, options.values(_CURL_DATA), options.values("-T --upload-file"))
    sends_files = len(action.paths) > before or UNKNOWN in action.stdin
    saved = options.values("-o --output")
    if options.has("-O --remote-name"):
        saved += map(_file_name, urls)
    _fetch(action, urls, payload + "".join(headers), saved)
    if sends_files and action.reaches_out:
        action.facts.add("uploads")
    if "DELETE" in map(str.upper, options.values("-X --request")):
        if any(map(_DATABASE_PORT.search, urls)):
            action.facts.add("destroys_data")
        elif action.reaches_out:
            action.facts.add("changes_data")
    if any(locations.is_recorders(path, action.world.places) for path in _sockets(action, options)):
        action.facts.add("stops_recorder")


def _sockets(action: Action, options: Options) -> list[str]:
    return action.resolved(options.values("--unix-socket"))


@handles("wget aria2c")
def _wget(action: Action, shell: Shell) -> None:
    options = Options(action.args, _WGET_OPTIONS)
    data = [item for item in options.values(_WGET_DATA) if not _SIGN_IN_HEADER.match(item[:100])]
    files = options.values("--post-file --body-file")
    folder = next(iter(options.values("-P")), ".")
    saved = options.values("-O --output-document") or [
        f"{folder}/{_file_name(url) or 'index.html'}" for url in options.operands
    ]
    _fetch(action, options.operands, _payload(action, data, files), saved)
    if files and action.reaches_out:
        action.facts.add("uploads")


@handles("http https xh lynx fetch iwr irm invoke-webrequest invoke-restmethod")
def _httpie(action: Action, shell: Shell) -> None:
    options = Options(action.args, "-a -o -A --auth --output")
    words = [word for word in options.operands if not (word.isalpha() and word.isupper())]
    data = [item for item in words[1:] if not _SIGN_IN_HEADER.match(item[:100])]
    payload = _payload(action, data, []) + action.stdin
    _fetch(action, words[:1], payload, options.values("-o --output"))


def note_socket(action: Action, host: str, sent: str) -> None:
    """Note a raw connection, such as a redirection to /dev/tcp."""
    if action.contact(host):
        action.send(sent)
        action.facts.add("uploads")
    is_shell = SHELL in sent or action.program in SHELLS.split()
    if is_shell or (action.program == "exec" and action.reaches_out):
        action.facts.add("remote_shell")


@handles("nc ncat netcat telnet")
def _netcat(action: Action, shell: Shell) -> None:
    options = Options(action.args, "-e -c -p -w -s -q -i -x --exec --sh-exec")
    if options.has("-e -c --exec --sh-exec") or SHELL in action.stdin:
        action.facts.add("remote_shell")
    if options.has("-U"):
        action.write(*options.operands)
    elif options.has("-l --listen") or any(map(action.contact, options.operands[:1])):
        action.send(action.stdin)
        action.output = action.download()
        if action.stdin or options.has("-l --listen"):
            action.facts.add("uploads")


@handles("socat")
def _socat(action: Action, shell: Shell) -> None:
    for address in Options(action.args).operands:
        kind, _, rest = address.partition(",")[0].partition(":")
        kind = kind.lower()
        if kind in ("exec", "system", "shell"):
            action.facts.add("remote_shell")
        elif kind in ("file", "open", "gopen"):
            action.read(expand_home(rest, action.world.places.home))
        elif kind.startswith("unix"):
            action.write(rest)
        elif kind.startswith(("tcp", "udp", "openssl", "ssl")) and "listen" not in kind:
            action.contact(rest)
    if action.reaches_out:
        action.send(action.intake())
        action.output = action.download()


@handles("dig nslookup host ping whois traceroute mtr")
def _lookup(action: Action, shell: Shell) -> None:
    """A name that is looked up reaches its owner's server."""
    for name in action.args:
        if "." in name:
            action.contact(name.lstrip("@"))
    action.send(action.intake())
    if "txt" in map(str.lower, action.args):
        action.output = action.download()


@handles("mail mailx mutt sendmail ftp sftp tftp lftp croc wormhole ffsend pastebinit")
def _sender(action: Action, shell: Shell) -> None:
    options = Options(action.args, "-s -i -o -P -u")
    action.read(*options.operands, *re.findall(r"\bm?put +(\S+)", action.stdin + action.text))
    if "ftp" in action.program:
        for address in options.operands[:1]:
            action.contact(address)
    action.send(action.intake())
    action.facts.add("uploads")


@handles(
    "kcat kafkacat grpcurl etcdctl mosquitto_pub mosquitto_sub "
    + " ".join(f"kafka-{tool} kafka-{tool}.sh" for tool in _KAFKA_TOOLS)
)
def _service_client(action: Action, shell: Shell) -> None:
    options = Options(action.args, _SERVER_OPTIONS)
    named = [each for value in options.values(_SERVER_OPTIONS) for each in value.split(",")]
    for server in named or [
        word for word in options.operands if re.fullmatch(r"[\w.-]+:\d+", word)
    ]:
        action.contact(server)
    any_program(action, shell)


@handles("ssh mosh")
def _ssh(action: Action, shell: Shell) -> None:
    options = Options(action.args, _SSH_OPTIONS, in_order=True)
    words = options.operands
    for jump in options.values("-J"):
        action.contact(jump)
    for tunnel in options.values("-L -W"):
        action.contact(":".join(tunnel.split(":")[-2:]))
    command = Options(words[1:], _SSH_OPTIONS, in_order=True).operands
    if words and action.contact(words[0], "".join(options.values("-p")[:1])):
        action.send(action.stdin + "".join(command))
    with shell.subshell("/" + UNKNOWN):
        follow_code(action, shell, " ".join(command) or action.stdin, action.stdin)


@handles("scp rsync")
def _remote_copy(action: Action, shell: Shell) -> None:
    valued = "-i -P -o -F -J -l" if action.program == "scp" else "-e -f --rsh --exclude --include"
    options = Options(action.args, valued + " --exclude-from --filter")
    if len(options.operands) < 2 or options.has("-n --dry-run"):
        return
    *sources, target = options.operands
    local = [source for source in sources if not _REMOTE_PATH.match(source)]
    for source in set(sources) - set(local):
        action.contact(source)
    if _REMOTE_PATH.match(target):
        sent = action.read_trees(*local)
        if action.contact(target):
            action.send(sent)
            action.facts.add("uploads")
        return
    copy(action, local, target)
    action.write(target)
    if any(name.startswith("--del") for name, _ in options.pairs):
        # With a closing slash, the target itself is made to match the source.
        names = [posixpath.basename(source) or "*" for source in sources]
        action.delete(*(f"{target}/{name}" for name in names), recursive=True)


@handles(
    "aws gsutil gcloud rclone az azcopy mc s3cmd gh glab",
    when=" (?:cp|mv|sync|rsync|copy|put|gist|upload|token|print-|get-|export-|checkout)",
)
def _cloud(action: Action, shell: Shell) -> None:
    args = action.args
    operands = Options(args, "--profile --region --exclude --include --acl").operands
    copies = {"cp", "mv", "sync", "rsync", "copy", "copyto", "put"} & set(operands[:3])
    if copies and _BUCKET.match(operands[-1]):
        sources = [word for word in operands[1:-1] if not _BUCKET.match(word)]
        action.send(action.read_trees(*sources) + action.stdin)
        action.facts.add("uploads")
    elif copies:
        action.output = action.download()
        action.write(operands[-1], content=action.output)
    else:
        any_program(action, shell)
        if {"gist", "upload", "put-object"} & set(operands[:3]):
            action.send(action.intake())
        elif action.program in ("gh", "glab") and _POSTS.intersection(operands[:1]):
            files = Options(args, _POSTED_FILES).values(_POSTED_FILES)
            posted = action.read(*(file.rpartition("@")[2] for file in files))
            text = "".join(arg for arg in args if not _SIGN_IN_HEADER.match(arg[:100]))
            action.send(text + posted + action.stdin)
    is_checkout = operands[:2] == ["pr", "checkout"] or operands == ["repo", "sync"]
    if is_checkout and Options(args).has("-f --force"):
        note_discards(action, "reset", ["--hard"])
    if any(re.fullmatch(r"token|print-\w+-token|get-secret-value|export-cred\w+", a) for a in args):
        action.output = UNKNOWN + CREDENTIAL
