"""Who is calling, and what they may do."""

from dataclasses import dataclass
from functools import cached_property

from hushtrail.errors import HushtrailError
from hushtrail.home.config import DEFAULT_TENANT, DEV_GRANTS, Config, Grant
from hushtrail.store.runs import RunRow, Scope


@dataclass(frozen=True)
class Caller:
    """An identity that the transport has established."""

    uid: int | None  # None for a caller from another machine
    user: str
    owns_keys: bool
    grants: frozenset[Grant]
    tenant: str = DEFAULT_TENANT

    @classmethod
    def of(cls, uid: int, user: str, config: Config, *, owns_keys: bool) -> "Caller":
        grants = [
            *(DEV_GRANTS if config.dev and owns_keys else ()),
            *config.authorize.get(f"uid:{uid}", ()),
            *config.authorize.get(f"user:{user}", ()),
        ]
        return cls(uid, user, owns_keys, frozenset(grants))

    @cached_property
    def principal(self) -> str:
        return f"user:{self.user}" if self.uid is None else f"uid:{self.uid}"

    @property
    def scope(self) -> Scope:
        """The runs whose records it may read. The keys' owner has the store, and so has all."""
        if self.owns_keys:
            return Scope()
        return Scope(self.tenant, None if self.grants else self.principal)

    def owns(self, row: RunRow) -> bool:
        return row.owner == self.principal and row.tenant == self.tenant

    def require(self, grant: Grant) -> None:
        if grant not in self.grants:
            entry = f'authorize: {{"{self.principal}": [{grant}]}}'
            advice = f"To give it, put `{entry}` in signer.yaml and restart the signer."
            raise HushtrailError(
                f"{self.principal} ({self.user}) does not have the {grant} grant. "
                + ("Ask the signer's operator for it." if self.uid is None else advice),
                "forbidden",
            )

    def require_keys(self, action: str) -> None:
        if not self.owns_keys:
            message = f"only the owner of the signer's keys may {action}. Run this as that user."
            raise HushtrailError(message, "forbidden")
