"""signer.yaml, and the defaults that depend on how the signer was started."""

import dataclasses
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from hushtrail.errors import HushtrailError
from hushtrail.home import system
from hushtrail.home.layout import Home
from hushtrail.home.tls import DEFAULT_TENANT as DEFAULT_TENANT
from hushtrail.home.tls import Grant as Grant
from hushtrail.home.tls import Tls
from hushtrail.home.witnesses import Entry, Witness, resolve
from hushtrail.transport import config_file
from hushtrail.transport.environment import setting
from hushtrail.yamlfile import load_yaml

Identity = Annotated[str, Meta(pattern=r"^(uid:[0-9]+|user:\S+)$")]
FailMode = Literal["open", "closed"]

DEV_GRANTS: tuple[Grant, ...] = ("content_read", "content_erase")
DEV_RETENTION_DAYS = 7
RETENTION_DAYS = 30


class _ContentFile(Struct, forbid_unknown_fields=True):
    retain: bool | None = None
    retention_days: Annotated[float, Meta(ge=0)] | None = None
    max_record_bytes: Annotated[int, Meta(ge=0)] = 1024 * 1024


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """What one tenant may use. A limit that is left out is not applied."""

    events_per_s: Annotated[float, Meta(gt=0)] | None = None
    burst: Annotated[int, Meta(ge=1)] | None = None
    open_runs: Annotated[int, Meta(ge=1)] | None = None


class _Tenant(Struct, forbid_unknown_fields=True):
    limits: Limits | None = None


class _File(Struct, forbid_unknown_fields=True):
    origin: Annotated[str, Meta(pattern=r"^[!-*,-~]{1,200}$")] | None = None
    policy: str | None = None
    fail_mode: FailMode = "open"
    transport: Literal["auto", "tcp"] = "auto"
    idle_timeout_s: Annotated[float, Meta(gt=0)] = 4 * 3600
    content: _ContentFile = field(default_factory=_ContentFile)
    authorize: dict[Identity, list[Grant]] = {}
    notify: list[str] = []
    store: str | None = None
    keyring: str | None = None
    limits: Limits | None = None
    tenants: dict[str, _Tenant] = {}
    listen: str | None = None
    tls: Tls | None = None
    tokens: str = "keys/tokens"
    witnesses: list[Entry] = []
    public_witness: Witness | None = None

    def __post_init__(self) -> None:
        resolve(self.witnesses, self.public_witness)
        if self.store not in (None, "sqlite") and not is_postgres(self.store or ""):
            raise ValueError("'store' is sqlite, or an address that starts with postgresql://")


@dataclass(frozen=True)
class Config:
    dev: bool
    origin: str | None
    policy: str
    fail_mode: FailMode
    transport: str
    idle_timeout_s: float
    retain: bool
    retention_days: float
    max_record_bytes: int
    authorize: dict[str, list[Grant]]
    notify: list[str]
    store: str | None = dataclasses.field(repr=False)  # PostgreSQL's address; None for SQLite
    keyring: str | None = dataclasses.field(repr=False)  # a file or an address
    limits: Limits | None
    tenants: dict[str, Limits]
    listen: str | None
    tls: Tls | None
    tokens: Path  # the folder of their hashes
    witnesses: list[Witness]
    pinned: system.Pin | None = None  # in system mode only

    @property
    def mode(self) -> str:
        return "dev" if self.dev else "system" if self.pinned else "service"


def read_optional(path: Path) -> bytes:
    """A settings file, or nothing. The defaults never stand in for one that was meant to count."""
    if others := config_file.misnamed(str(path)):
        step = "Merge it into" if os.path.lexists(path) else "Rename it to"
        problem = f"{others[0]} is not read under that name. {step} {path.name}, or move it away."
    elif path.is_file():
        try:
            return path.read_bytes()
        except OSError as error:
            problem = f"cannot read {path} ({error.strerror}). Check its owner and mode."
    elif path.exists():
        problem = f"{path} is not a file. Put the settings there, or remove it."
    elif path.is_symlink():
        problem = (
            f"{path} is a link to {path.readlink()}, which is missing. Mend or remove the link."
        )
    else:
        return b""
    raise HushtrailError(problem, "bad_config")


def load_config(home: Home, *, dev: bool) -> Config:
    file = load_yaml(read_optional(home.config), str(home.config), _File)
    retain = dev if file.content.retain is None else file.content.retain
    if dev and setting("DEV_CONTENT").strip().lower() in ("0", "false", "no", "off"):
        retain = False
    days = file.content.retention_days
    return Config(
        dev=dev,
        origin=file.origin,
        policy=policy_path(file.policy or "default", str(home.root)),
        fail_mode=file.fail_mode,
        transport=file.transport,
        idle_timeout_s=file.idle_timeout_s,
        retain=retain,
        retention_days=(DEV_RETENTION_DAYS if dev else RETENTION_DAYS) if days is None else days,
        max_record_bytes=file.content.max_record_bytes,
        authorize=file.authorize,
        notify=file.notify,
        store=None if file.store == "sqlite" else file.store,
        keyring=file.keyring,
        limits=file.limits,
        listen=file.listen,
        tls=file.tls,
        tokens=Path(home.path(file.tokens)),
        witnesses=resolve(file.witnesses, file.public_witness),
        tenants={name: tenant.limits for name, tenant in file.tenants.items() if tenant.limits},
    )


def load_system_config() -> Config:
    """What makes it system mode is not signer.yaml's to change."""
    config, pin = load_config(system.SIGNER_HOME, dev=False), system.read_pin()
    return replace(config, policy=pin.name, pinned=pin, fail_mode="closed", transport="auto")


def is_postgres(address: str) -> bool:
    return address.startswith(("postgresql://", "postgres://"))


def policy_path(name: str, folder: str) -> str:
    """A policy's name as a full path, unless it is the built-in one."""
    return name if name == "default" else os.path.join(folder, os.path.expanduser(name))
