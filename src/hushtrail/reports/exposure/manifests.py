"""What a record's manifest says was removed, whichever scrub wrote it."""

from collections import Counter

from hushtrail.evidence.events import Redaction, Removed, RuleCount
from hushtrail.scrub.names import names_credential

SETTING = "dotenv"  # without a name: a value in a .env file that nothing gave away
RECURRING = "learned"  # a secret from elsewhere in the session, standing bare
BY_NAME = (SETTING, "assignment")
_SELDOM_NAMED = (RECURRING, "connection_string", "bearer", "cookie")


def removed_in(manifest: Redaction) -> list[Removed]:
    """Always in one order, since a rotation is marked by a place in this list."""
    own = manifest.removed or _by_names(manifest.rules, manifest.names)
    return [*own, *_by_names(manifest.client.rules if manifest.client else [], [])]


def _by_names(rules: list[RuleCount], names: list[str]) -> list[Removed]:
    """Clients and the first scrub list kinds and names apart. Pair them where that is safe."""
    counts = Counter({rule.kind: rule.count for rule in rules})
    if len(counts) > 1:
        del counts[RECURRING]
    named = [(_kind_of(name, counts), name) for name in names if counts]
    counts.subtract(kind for kind, _ in named)
    # More of a kind than it has names is mostly one secret twice. In a .env file it is not.
    repeated = {kind for kind, _ in named} - {SETTING}
    unnamed = sorted(set(+counts) - repeated)
    return [
        *(Removed(k, name, k not in BY_NAME or names_credential(name)) for k, name in named),
        *(Removed(kind, None, kind not in (SETTING, RECURRING)) for kind in unnamed),
    ]


def _kind_of(name: str, counts: Counter[str]) -> str:
    shapes = [kind for kind in counts if kind not in (*BY_NAME, *_SELDOM_NAMED)]
    of_its_vendor = [kind for kind in shapes if kind.partition("_")[0] in name.lower()]
    if len(of_its_vendor) == 1:
        return of_its_vendor[0]
    if by_name := [kind for kind in BY_NAME if kind in counts]:
        return by_name[0]
    candidates = shapes or list(counts)
    return candidates[0] if len(candidates) == 1 else "assignment"
