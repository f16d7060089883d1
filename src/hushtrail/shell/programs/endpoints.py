"""Where a program is pointed without an address among its words: by a variable or a context."""

import re
from collections.abc import Mapping

from hushtrail.shell.actions import Action
from hushtrail.shell.runtime import Shell

_ADDRESS_NAME = re.compile(r"HOST(?:NAME|ADDR)?$|(?:^|_)(?:URL|URI|ADDR|DSN|ENDPOINT|SERVER)$")
# For each program, the option that a variable stands for.
_OPTION_VARIABLES = {
    "aws": {"--profile": "AWS_PROFILE", "--region": "AWS_REGION"},
    "gcloud": {"--project": "CLOUDSDK_CORE_PROJECT"},
    "docker": {"--context": "DOCKER_CONTEXT"},
    "helm": {"--kube-context": "HELM_KUBECONTEXT", "--namespace": "HELM_NAMESPACE"},
}
_CONTEXT_OPTIONS = {"kubectl": "--context", "oc": "--context", "helm": "--kube-context"}


def contact_from_variables(action: Action, shell: Shell) -> None:
    """`PGHOST=db psql` goes where `psql -h db` does."""
    variables = action.world.variables
    shell.spend(len(variables) // 100)
    if not action.hosts:
        contact_named(action, variables)


def contact_named(action: Action, variables: Mapping[str, str]) -> None:
    for name, value in variables.items():
        if name.isupper() and _ADDRESS_NAME.search(name) and not value.startswith(("/", "sqlite")):
            action.contact(value.removeprefix("jdbc:"), variables.get(name[:-4] + "PORT", ""))


def add_implied_options(action: Action) -> None:
    """Write out the options that the call has set in another way, for rules to see."""
    world, args = action.world, action.args
    names = _OPTION_VARIABLES.get(action.program, {})
    implied = {option: world.variables.get(name) for option, name in names.items()}
    if option := _CONTEXT_OPTIONS.get(action.program):
        implied[option] = implied.get(option) or world.kube_context
    for option, value in implied.items():
        if value and not any(arg.partition("=")[0] == option for arg in args):
            args.insert(args.index("--") if "--" in args else len(args), f"{option}={value}")
