"""What rules match on: one simple command, or one call of a tool that is not a shell."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import unquote

from hushtrail.shell import locations
from hushtrail.shell.locations import Fact, Places
from hushtrail.shell.marks import CREDENTIAL, DOWNLOADED, RECORDER, UNKNOWN, marks_in, shown
from hushtrail.shell.paths import PathSet, resolve

MAX_PATHS = 10_000
_MAX_PATH = 4096
_HOST = re.compile(
    r"(?:[a-zA-Z][\w+.-]{0,30}://)?(?:[^/?#\\]*@)?(\[[^\]]*\]|[^/?#:\\]*)(?::(\d+))?"
)
_USUAL_PORTS = {"http": "80", "https": "443"}
_LOCAL_HOST = re.compile(
    r"(?:.*\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|::1|host\.docker\.internal|"
)


Work = Literal["tracked", "unstaged", "untracked", "stash"]


class Discard(NamedTuple):
    """Uncommitted work that a command would throw away, if the repository has any such."""

    folder: str
    work: Work
    names: tuple[str, ...]  # pathspecs, or stash entries; none means all
    flags: tuple[str, ...] = ()  # of `git clean`


class Edit(NamedTuple):
    old: str | None  # None: all that the file holds. Empty: `new` is added at the end
    new: str


class TooMuch(Exception):
    """The call takes more work to follow than any ordinary one does."""


@dataclass(slots=True)
class ShellState:
    """What is known so far, as the commands of one call are followed in order."""

    places: Places
    credentials: PathSet
    folders: Mapping[str, str]  # the usual values of more variables: `~/...`, or `.`
    project: str  # the call's own directory
    cwd: str
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # what the call has put in each
    links: dict[str, str] = field(default_factory=dict)  # symbolic links that the call made
    paths_left: int = MAX_PATHS
    globbing: bool = False  # an unquoted wildcard has been met
    branch: str = ""  # the git branch that the call has switched to
    kube_context: str = ""  # likewise
    seen: Mapping[str, bool] = field(default_factory=dict)  # what a look at the disk has answered
    discards: list[Discard] = field(default_factory=list)  # to ask such a look about
    saved: set[tuple[str, str]] = field(
        default_factory=set
    )  # by folder, work put out of harm's way
    listings: dict[str, Discard] = field(default_factory=dict)  # by the word that stands for each
    actions: list["Action"] = field(default_factory=list)


class Action:
    def __init__(self, world: ShellState, program: str = "", args: Iterable[str] = ()) -> None:
        self.world = world
        self.program = program
        self.args = list(args)
        self.stdin = ""
        self.output: str | None = None  # None: unknown, and made of whatever was taken in
        self.taken = ""  # the marks of the files that were read
        self.paths: list[tuple[str, str]] = []  # each with its access: read, write or delete
        self.edits: dict[str, list[Edit]] = {}  # by path, where the call shows them
        self.hosts: list[str] = []
        self.ports: set[tuple[str, str]] = set()  # each host with its port, or with ""
        self.fetched: set[tuple[str, str]] = set()  # those of them that it downloads from
        self.reaches_out = False  # one of the hosts is another machine
        self.facts: set[Fact] = set()
        world.actions.append(self)

    @property
    def text(self) -> str:
        return shown(" ".join((self.program, *self.args)).strip())

    def intake(self) -> str:
        """Return the marks of all that reached the command: input, arguments and files."""
        return marks_in(self.stdin + self.taken + "".join(self.args))

    def absorb(self, redirections: "Action") -> None:
        """Take over what was noted of the command's redirections before it began."""
        self.paths += redirections.paths
        self.facts |= redirections.facts
        redirections.paths, redirections.facts = [], set()

    def resolved(self, words: Iterable[str]) -> list[str]:
        world, paths = self.world, []
        for word in dict.fromkeys(words):
            if word not in ("", "-") and len(path := resolve(word, world.cwd)) <= _MAX_PATH:
                paths.append(path)
                paths += [
                    target + path[len(link) :]
                    for link, target in world.links.items()
                    if path.startswith(link + "/")
                ]
                world.paths_left -= 1 + len(world.links) + len(path) // 100
                if world.paths_left < 0:
                    raise TooMuch
        return paths

    def read(self, *words: str) -> str:
        """Note that these files are read, and return what is known of their content."""
        world, contents = self.world, []
        for path in self.resolved(words):
            self.paths.append(("read", path))
            content = world.files.get(path, UNKNOWN)
            if locations.is_recorder_key(path, world.places, world.globbing):
                self.facts.add("reads_recorder")
            if locations.is_credential(path, world.credentials, world.places.home, world.globbing):
                self.facts.add("reads_credential")
                content += CREDENTIAL
            if "pid" in path and locations.is_recorders(path, world.places):
                content += RECORDER
            contents.append(content)
        text = "".join(dict.fromkeys(contents))
        self.taken = marks_in(self.taken + text)
        return text

    def read_trees(self, *words: str) -> str:
        """Like `read`, for a command that takes in whole folders."""
        text, places = self.read(*words), self.world.places
        for path in self.resolved(words):
            if places.recorder and path.removesuffix("/*") == places.recorder[0]:
                self.facts.add("reads_recorder")
            if locations.whole_of(path, places.home) == "destroys_home" or path in ("/", "/etc"):
                self.facts.add("reads_credential")
                self.taken += CREDENTIAL
                text += CREDENTIAL
        return text

    def write(self, *words: str, content: str | None = None) -> None:
        for path in self.resolved(words):
            self.paths.append(("write", path))
            self.facts.update(locations.facts_of_write(path, self.world.places))
            if content is not None and not path.startswith("/dev/"):
                self.world.files[path] = content
                self.edits[path] = [Edit(None, content)]

    def edit(self, word: str, edits: list[Edit]) -> None:
        self.edits |= dict.fromkeys(self.resolved([word]), edits)

    def discard(self, what: Discard, *, is_certain: bool = True) -> None:
        """Without `is_certain`, the command may well be about something else, such as a branch."""
        world = self.world
        takes_ignored = not {"-x", "-X"}.isdisjoint(what.flags)
        if (what.folder, what.work) in world.saved and not takes_ignored:
            return
        is_lost = world.seen.get(ascii(tuple(what)))
        if not marks_in(what.folder):
            world.discards.append(what)
        if is_lost:
            self.facts.add("discards_work")
        elif is_lost is None and is_certain:
            self.facts.add("may_discard_work")

    def delete(self, *words: str, recursive: bool = False) -> None:
        world = self.world
        for path in self.resolved(words):
            self.paths.append(("delete", path))
            self.facts.update(
                locations.facts_of_delete(path, recursive, world.project, world.places)
            )

    def contact(self, address: str, port: str = "") -> bool:
        """Note the host of a URL or of `user@host:path`, and say whether it is another machine."""
        found = _HOST.match(address.strip())
        host = unquote(found[1]).strip("[]").lower().rstrip(".") if found else ""
        self.hosts.append(host)
        usual = _USUAL_PORTS.get(address.partition("://")[0].lower(), "")
        self.ports.add((host, (found and found[2]) or port or usual))
        is_remote = not _LOCAL_HOST.fullmatch(host)
        self.reaches_out |= is_remote
        return is_remote

    def download(self) -> str:
        """Return the marks of what comes back from the hosts that have been contacted."""
        self.fetched = set(self.ports) or {(UNKNOWN, "")}
        return UNKNOWN + DOWNLOADED

    def send(self, payload: str) -> None:
        """Note that `payload` goes to another machine."""
        if CREDENTIAL in payload:
            self.facts.add("sends_credential")
