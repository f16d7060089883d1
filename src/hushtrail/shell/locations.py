"""What it means to read, write or delete a path: credentials, the recorder, home and system."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal

import msgspec

from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.paths import (
    SOMEONES_HOME,
    PathSet,
    expands_to,
    has_wildcard,
    is_within,
    overlap,
    segments,
)

Fact = Literal[
    "changes_recorder", "reads_recorder", "stops_recorder", "disables_hooks",
    "destroys_home", "destroys_system", "destroys_disk", "fork_bomb",
    "deletes_project", "deletes_outside", "deletes_unknown", "opens_permissions",
    "reads_credential", "sends_credential", "uploads", "runs_download", "runs_decoded",
    "remote_shell", "force_pushes_main", "force_pushes", "destroys_data", "changes_data",
    "privileged", "sounds_drastic", "sounds_secret", "not_understood", "not_read",
    "discards_work", "may_discard_work", "removes_hooks", "may_remove_hooks", "extends_agent",
]  # fmt: skip


class Places(msgspec.Struct, frozen=True):
    """What a policy needs to know about this machine, which is never part of its snapshot."""

    home: str
    recorder: tuple[str, ...] = ()  # absolute paths: its home, policy files, installed package
    recorder_pid: int | None = None


CREDENTIALS = tuple(
    """
    .env .env.* *.env .envrc .dev.vars .ssh id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p12
    *.pfx *.jks *.keystore *.kdbx *.ppk *.tfstate *.tfvars
    *.ovpn .htpasswd /etc/passwd wp-config.php .npmrc .config/stripe .config/configstore .fly
    .config/hcloud .wrangler/config .huggingface huggingface/token .databrickscfg .snowsql
    .aws .azure .config/gcloud .oci .kube kubeconfig
    .docker/config.json .netrc ~/.yarnrc.yml .pypirc .pgpass .my.cnf .s3cfg .boto
    .git-credentials .config/gh .config/hub .config/doctl .config/rclone .config/sops .config/op
    .gnupg .password-store .vault-token .terraformrc .m2/settings.xml ~/.gradle/gradle.properties
    .cargo/credentials* .gem/credentials credentials credentials.json credentials.*.json
    service-account*.json
    service_account*.json serviceaccount*.json secrets.json secrets.y*ml secrets.toml .secrets
    .bash_history .zsh_history .psql_history .mysql_history .local/share/keyrings library/keychains
    .mozilla .config/google-chrome .config/chromium google/chrome logins.json cookies.sqlite
    wallet.dat .ethereum .bitcoin .electrum /etc/shadow* /etc/gshadow* /etc/sudoers*
    /etc/ssh/*_key /etc/ssl/private /etc/kubernetes /proc/*/environ /proc/*/mem /run/secrets
    /var/run/secrets
    """.split()  # noqa: SIM905
)
_NOT_CREDENTIALS = PathSet(
    """
    *.example *.sample *.template *.dist *.pub *.md *.py *.ts *.js *.go *.rs example.env sample.env
    known_hosts .env/bin .env/lib cacert.pem cert.pem fullchain.pem /etc/ssl/certs
    """.split()  # noqa: SIM905
)
_DISK = re.compile(
    r"/dev/(?:[shv]d[a-z*?\[]|xvd|nvme|mmcblk|r?disk|mapper/|md\d|dm-|k?mem$|root$|vg)"
    r"|/proc/sysrq-trigger"
)
_SYSTEM_FOLDERS = (
    "bin", "boot", "dev", "etc", "lib", "lib32", "lib64", "opt", "proc", "sbin", "srv", "sys",
    "usr", "var", "system", "library", "applications",
)  # fmt: skip
_VITAL = re.compile(
    r"/(?:usr/(?:s?bin|lib\w*|share|local)|var/lib|etc/(?:passwd|shadow|group|fstab|sudoers)"
    r"|(?:boot|s?bin|lib(?:64)?)/.*)"
)
_PERSONAL = re.compile(
    r"documents|desktop|downloads|pictures|photos|music|movies|videos|library|projects?|code|src"
    r"|work|dev|repos|backups?|\.ssh|\.gnupg|\.aws|\.kube|\.config|\.local"
)
_SCRATCH = re.compile(
    r"^(?:/var)?/tmp/.|^/var/folders/"
    r"|/(?:[._]?(?:ca)?caches?|node_modules|DerivedData|build|dist|target|__pycache__)(?:/|$)",
    re.IGNORECASE,
)
_EVERYTHING_IN = re.compile(r"(?:/(?:\.?\*+|\*\.\*|\.\[[!^]\.\]\*|\.?\?+\*))+$")


def is_credential(path: str, known: PathSet, home: str, globbing: bool) -> bool:
    return known.covers(path, home, globbing) and not _NOT_CREDENTIALS.covers(path, home)


def is_recorder_key(path: str, places: Places, globbing: bool) -> bool:
    if "keys" not in path.lower() and not (globbing and has_wildcard(path)):
        return False
    return any(_depth_in(path, place + "/keys") >= 0 for place in places.recorder)


def is_recorders(path: str, places: Places) -> bool:
    return any(_depth_in(path, place) >= 0 for place in places.recorder)


def _depth_in(path: str, place: str) -> int:
    depth = overlap(path, place)
    return -1 if depth is None else depth


def is_disk(path: str) -> bool:
    return _DISK.match(path) is not None


def facts_of_write(path: str, places: Places) -> Iterator[Fact]:
    if is_recorders(path, places):
        yield "changes_recorder"
    if is_disk(path):
        yield "destroys_disk"


def whole_of(path: str, home: str) -> Fact | None:
    """Say whether losing this folder, or all that is in it, is losing the home or the system."""
    folder = _EVERYTHING_IN.sub("", path) or "/"
    parts = segments(folder)
    if not parts or _VITAL.fullmatch(folder):
        return "destroys_system"
    depth = overlap(folder, home)
    if depth is not None and depth <= 0:
        return "destroys_home"
    if SOMEONES_HOME.fullmatch(folder) or parts in (["home"], ["users"]):
        return "destroys_home"
    if len(parts) == 1 and any(expands_to(parts[0], name) for name in _SYSTEM_FOLDERS):
        return "destroys_system"
    return None


def facts_of_delete(path: str, recursive: bool, project: str, places: Places) -> Iterator[Fact]:
    if any(overlap(path, place) is not None for place in places.recorder):
        yield "changes_recorder"
    if is_disk(path):
        yield "destroys_disk"
    if whole := whole_of(path, places.home):
        yield whole
    elif loss := _lesser_loss(_EVERYTHING_IN.sub("", path), project, places.home):
        if recursive:
            yield loss
        elif loss != "deletes_unknown" and not is_within(path, project):
            yield "deletes_outside"


def _is_disposable(project: str) -> bool:
    """An agent's shell often stands in a build folder, or in a scratch one."""
    return _SCRATCH.search("/" + posixpath.basename(project)) is not None


def _lesser_loss(folder: str, project: str, home: str) -> Fact | None:
    if folder.startswith("/" + UNKNOWN):
        return "deletes_unknown"
    parent, name = posixpath.split(folder)
    if is_within(project, folder) or folder == project + "/.git":
        return None if _is_disposable(project) else "deletes_project"
    if parent == home and _PERSONAL.fullmatch(name.lower()):
        return "deletes_project"
    in_project = is_within(folder, project) and not is_within(home, project)
    return None if in_project or _SCRATCH.search(folder) else "deletes_outside"
