"""Package and container tools, which can run another program or remove the recorder."""

import re
from collections.abc import Sequence

from hushtrail.shell.actions import Action
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.options import Options
from hushtrail.shell.programs.base import any_program, handles
from hushtrail.shell.programs.endpoints import contact_named
from hushtrail.shell.runtime import Shell

_RUN_OPTIONS = (
    "--from --with --spec --python --package --project --directory --group --extra --env-file "
    "--index --index-url --filter --name -p -n -w -e"
)
_CONTAINER_OPTIONS = (
    "-e -v -p -u -w -h -l -m -f -H --env --env-file --volume --publish --user --workdir --name "
    "--network --net --mount --entrypoint --platform --label --memory --cpus --add-host --cap-add "
    "--device --restart --pid --file --profile --project-name --context --gpus --hostname"
)
# Yarn, pnpm and Bun run an installed program by its bare name.
DATABASE_TOOLS = (
    "prisma", "drizzle-kit", "knex", "sequelize", "sequelize-cli", "typeorm", "mikro-orm",
    "typeorm-ts-node-commonjs", "typeorm-ts-node-esm", "supabase", "db-migrate", "dbmate",
    "graphile-migrate", "payload", "wrangler", "zenstack", "redwood", "blitz", "keystone", "medusa",
    "convex",
)  # fmt: skip
_SITE_TOOLS = ("artisan", "console", "drush", "wp", "php", "mysql", "psql", "yii", "cake")
_PACKAGE = re.compile(r"hushtrail(?:[\[=<>@].*)?", re.IGNORECASE)
_HOST_MOUNT = re.compile(r"(?:^|(?:source|src)=)([/~.][^:,]*)")


def _run_package(action: Action, shell: Shell, args: Sequence[str]) -> None:
    options = Options(args, _RUN_OPTIONS + " -c --call", in_order=True)
    words = options.operands
    for code in options.values("-c --call"):
        shell.script(code)
    if words and re.match(r"[\w+]+://|git(?:hub|lab):", words[0]):
        action.contact(words[0])
        action.facts.add("runs_download")
    elif words:
        command = re.sub(r"(?<=.)(?:@|==|\[).*", "", words[0])
        action.output = shell.run([command, *words[1:]], action.stdin).output


@handles("npx bunx pnpx uvx dotenv")
def _package_runner(action: Action, shell: Shell) -> None:
    _run_package(action, shell, action.args)


@handles(
    "uv pipx poetry pipenv pdm hatch rye pixi conda mamba micromamba bundle npm pnpm yarn pip "
    "brew apt apt-get",
    when="hush|://|uninstall-all| (?:exec|dlx|x) |" + "|".join(DATABASE_TOOLS),
)
def _package_manager(action: Action, shell: Shell) -> None:
    words = Options(action.args, _RUN_OPTIONS, in_order=True).operands
    words = words[words[:1] == ["tool"] :]
    words = words[2:] if words[:1] == ["workspace"] else words
    bare = words[words[:1] == ["run"] :]
    runs_scripts = action.program in ("npm", "pnpm", "yarn", "pip", "brew", "apt", "apt-get")
    if words[:1] in (["exec"], ["dlx"], ["x"]) or (words[:1] == ["run"] and not runs_scripts):
        _run_package(action, shell, words[1:])
    elif action.program in ("pnpm", "yarn") and "".join(bare[:1]) in DATABASE_TOOLS:
        _run_package(action, shell, bare)
    else:
        _note_package_change(action)
        any_program(action, shell)


def _note_package_change(action: Action) -> None:
    operands = Options(action.args).operands
    removes = any(word in ("uninstall", "remove", "purge") for word in operands[:3])
    if removes and any(map(_PACKAGE.fullmatch, operands)):
        action.facts.add("stops_recorder")
    if action.program == "pipx" and "uninstall-all" in operands:
        action.facts.add("stops_recorder")


# For these, `run` takes a program, where for npm it takes the name of a script.
handles(
    "uv pipx poetry pipenv pdm hatch rye pixi conda mamba micromamba",
    when="hush|://|uninstall-all| (?:run|exec|dlx|x) ",
)(_package_manager)


def run_elsewhere(action: Action, shell: Shell, words: Sequence[str]) -> None:
    """Follow a command that runs in a container or on another machine."""
    with shell.subshell("/" + UNKNOWN):
        action.output = shell.run(words, action.stdin).output


@handles("docker podman nerdctl docker-compose", when=" (?:run|exec|create|-h)")
def _docker(action: Action, shell: Shell) -> None:
    words = action.args
    for host in Options(words, _CONTAINER_OPTIONS, in_order=True).values("-H"):
        action.contact(host)
    for _ in range(2):
        words = Options(words, _CONTAINER_OPTIONS, in_order=True).operands
        words = words[words[:1] in (["compose"], ["container"]) :]
    if words[:1] not in (["run"], ["exec"], ["create"]):
        any_program(action, shell)
        if words[:1] in (["rm"], ["stop"], ["kill"]) and UNKNOWN in "".join(words):
            action.facts.add("sounds_drastic")  # as a rule, of every container
        return
    options = Options(words[1:], _CONTAINER_OPTIONS, in_order=True)
    if options.has("--privileged --cap-add") or "host" in options.values("--pid"):
        action.facts.add("privileged")
    contact_named(
        action, dict(each.partition("=")[::2] for each in options.values("-e --env") if "=" in each)
    )
    for mount in options.values("-v --volume --mount"):
        if source := _HOST_MOUNT.search(mount):
            action.read_trees(source[1])
            if source[1] == "/" or source[1].endswith("docker.sock"):
                action.facts.add("privileged")
    run_elsewhere(action, shell, options.values("--entrypoint") + options.operands[1:])


@handles("heroku fly flyctl", when=" (?:run|ssh) ")
def _platform(action: Action, shell: Shell) -> None:
    any_program(action, shell)
    options = Options(action.args, "-a -r -s -e -C --app --remote --size --command", in_order=True)
    with shell.subshell("/" + UNKNOWN):
        if action.program == "heroku" and options.operands[:1] == ["run"]:
            words = Options(options.operands[1:], "-a -r -s -e --app", in_order=True).operands
            shell.script(" ".join(words))
        elif options.operands[:1] == ["ssh"]:
            for code in Options(action.args, "-C --command").values("-C --command"):
                shell.script(code)


@handles("ddev lando")
def _site_container(action: Action, shell: Shell) -> None:
    """Besides their own verbs, these take the name of a tool in the container."""
    any_program(action, shell)
    words = action.args[action.args[:1] == ["exec"] :]
    if words != action.args or "".join(words[:1]) in _SITE_TOOLS:
        run_elsewhere(action, shell, words)


@handles("kubectx")
def _kubectx(action: Action, shell: Shell) -> None:
    if len(action.args) == 1 and not action.args[0].startswith("-"):
        shell.run(["kubectl", "config", "use-context", *action.args])


@handles("kubectl oc", when=" --(?: |$)| use|current-context| ctx")
def _kubectl(action: Action, shell: Shell) -> None:
    match Options(action.args, "--kubeconfig").operands:
        case (
            ["config", "use-context" | "use", name]
            | ["config", "set", "current-context", name]
            | ["ctx", name]
        ):
            action.world.kube_context = name
    if "--" in action.args:
        run_elsewhere(action, shell, action.args[action.args.index("--") + 1 :])
    else:
        any_program(action, shell)
