"""Split a command's arguments into options and operands, as getopt does."""

import functools
from collections.abc import Sequence


@functools.cache
def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


class Options:
    """`valued` names the options that take a value, as in "-o --output".

    With `in_order`, the first operand ends the options, as for a command that runs another.
    """

    def __init__(self, args: Sequence[str], valued: str = "", in_order: bool = False) -> None:
        self.pairs: list[tuple[str, str]] = []
        self.operands: list[str] = []
        takes_value = _names(valued)
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                self.operands += rest
            elif not arg.startswith("-") or arg == "-":
                self.operands.append(arg)
                if in_order:
                    self.operands += rest
            elif arg.startswith("--") or arg in takes_value:
                name, equals, value = arg.partition("=")
                wants_next = name in takes_value and not equals
                self.pairs.append((name, next(rest, "") if wants_next else value))
            else:
                for at, letter in enumerate(arg[1:], start=2):
                    if "-" + letter in takes_value:
                        self.pairs.append(("-" + letter, arg[at:] or next(rest, "")))
                        break
                    self.pairs.append(("-" + letter, ""))

    def values(self, names: str) -> list[str]:
        wanted = _names(names)
        return [value for name, value in self.pairs if name in wanted]

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def abbreviates(self, name: str) -> bool:
        """Say whether a long option is given, in full or cut short as GNU programs allow."""
        return any(len(given) > 2 and name.startswith(given) for given, _ in self.pairs)
