"""The secrets that one redaction manifest speaks of."""

from typing import NamedTuple

from hushtrail.evidence.events import Redaction


class Secret(NamedTuple):
    kind: str
    name: str | None = None


SETTING = Secret("dotenv")  # a value in a .env file that neither its name nor its shape gave away
RECURRING = Secret("learned")  # a secret from elsewhere in the session, standing bare

BY_NAME = ("dotenv", "assignment")
_SELDOM_NAMED = ("learned", "connection_string", "bearer", "cookie")


def secrets_in(manifest: Redaction) -> set[Secret]:
    """A manifest lists kinds and names apart. They are paired only where that is safe."""
    counts: dict[str, int] = {}
    for rule in (*manifest.rules, *(manifest.client.rules if manifest.client else ())):
        counts[rule.kind] = counts.get(rule.kind, 0) + rule.count
    if len(counts) > 1:
        counts.pop(RECURRING.kind, None)
    names = manifest.names if counts else ()
    named = {Secret(_kind_of(name, counts), name) for name in names}
    for secret in named:
        counts[secret.kind] = counts.get(secret.kind, 0) - 1
    # More of a kind than it has names is mostly one secret twice. In a .env file it is not.
    repeated = {secret.kind for secret in named} - {SETTING.kind}
    return named | {Secret(k) for k, count in counts.items() if count > 0 and k not in repeated}


def _kind_of(name: str, counts: dict[str, int]) -> str:
    shapes = [kind for kind in counts if kind not in (*BY_NAME, *_SELDOM_NAMED)]
    of_its_vendor = [kind for kind in shapes if kind.partition("_")[0] in name.lower()]
    if len(of_its_vendor) == 1:
        return of_its_vendor[0]
    if by_name := [kind for kind in BY_NAME if kind in counts]:
        return by_name[0]
    candidates = shapes or list(counts)
    return candidates[0] if len(candidates) == 1 else "assignment"
