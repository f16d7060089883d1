"""Every agent's dialect, by the agent's name."""

from hushtrail.agents import modules_named
from hushtrail.agents.dialect import Dialect

DIALECTS: dict[str, Dialect] = {
    module.DIALECT.name: module.DIALECT for module in modules_named("dialect")
}
