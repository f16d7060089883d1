"""Pass one event from an agent to the signer, and print the answer.

The hook understands no payload. It sends a header and standard input, then does what the relay
asks (READ part of a transcript, give FACTS, WAIT longer) until it is given the ANSWER.
"""

import sys

from ..transport import environment, link

if sys.platform == "win32":
    import nt as system
else:
    import posix as system

_TIMEOUT = 10.0
_SECONDS_PER_BYTE = 1e-6
_KEPT_OF_TOO_LARGE = 65536
_REGULAR_FILE = 0o10

_waits: list[bytes] = []  # once the call has been held, no failure may let it through


def main(folder: str, version: str = "") -> None:
    agent = sys.argv[1]
    if agent == "--check":  # `doctor` asks whether the hook can run at all
        return
    route = _route(_home(folder))
    if sys.argv[2:3] == [link.FAILED_OUTPUT]:
        from . import shield

        def ask(event: bytes) -> bytes:
            return _ask(folder, version, route, agent, event, len(event))[1][1:]

        system._exit(shield.filter_output(route, ask))
    payload, size = _read_input()
    try:
        signer, reply = _ask(folder, version, route, agent, payload, size)
        if reply[:1] == link.SPOOLED:
            from . import fallback

            reply = link.ANSWER + fallback.shielded(folder, route, agent, payload, reply[1:])
    except Exception as error:  # whatever went wrong, the agent gets its fail_mode reply
        from . import fallback

        _print(fallback.do_without(folder, route, agent, payload, error, held=bool(_waits)))
    else:
        _print(reply[1:])
        if reply[:1] == link.ANSWER_AND_STAY:
            _stay(signer, route)
    system._exit(0)  # the interpreter's own clean-up takes longer than the hook


def _route(home: str) -> link.HomeRoute:
    named = environment.variable("HUSHTRAIL_SIGNER")
    if not named and not environment.is_system_mode() and not environment.has_joined(home):
        return link.HomeRoute(home)
    from ..transport import routes

    return routes.Route(home, named)


def _home(folder: str) -> str:
    named = environment.variable("HUSHTRAIL_HOME")
    if named.startswith("/"):
        return named
    if named.startswith("~/"):
        return environment.variable("HOME") + named[1:]
    if folder == environment.SYSTEM_HOOK:  # it serves every user, so its place is no one's home
        state = (
            environment.variable("XDG_STATE_HOME") or f"{environment.variable('HOME')}/.local/state"
        )
        return f"{state}/hushtrail"
    return folder[: -len("/hook")]  # a relative name means nothing once the agent has moved


def _read_input() -> tuple[bytes, int]:
    payload = sys.stdin.buffer.read(65536)
    if len(payload) == 65536:
        payload += sys.stdin.buffer.read(link.MAX_FRAME + 1 - len(payload))
    size = len(payload)
    if size > link.MAX_FRAME:
        payload = payload[:_KEPT_OF_TOO_LARGE]  # enough to tell whose it is
        while chunk := sys.stdin.buffer.read(1 << 20):
            size += len(chunk)
    return payload, size


def _ask(
    folder: str, version: str, route: link.HomeRoute, agent: str, payload: bytes, size: int
) -> tuple[link.Link, bytes]:
    request_id = system.urandom(16).hex()
    timeout = _TIMEOUT + len(payload) * _SECONDS_PER_BYTE
    attempt = 0
    while True:
        try:
            signer = route.connect(timeout)
        except OSError as error:
            if (route.elsewhere and not route.is_remote) or isinstance(error, TimeoutError):
                raise
            from . import fallback

            signer = fallback.start_daemon(folder, route, timeout)
        outages = ""
        if route.has_notes_to_hand_over():  # only now, so that one outage stays one note
            from . import fallback

            outages = fallback.take_notes(
                route.notes_home, fallback.session_of(folder, agent, payload)
            )
        try:
            # An older dev signer gives way to this version. A retry takes whichever has started.
            extra = f"outages={outages}", f"version={'' if attempt else version}", *route.header
            extra += (f"hushtrail_home={route.home}", f"shield={_is_shielded(route):d}")
            signer.send(_header(agent, request_id, attempt, size, *extra), payload)
            return signer, _serve(signer, route)
        except ConnectionError:  # it died, or gave way to a newer one: the id makes a retry safe
            signer.close()
            attempt += 1
            if attempt == 3:
                raise


def _header(agent: str, request_id: str, attempt: int, size: int, *extra: str) -> bytes:
    try:
        cwd = system.getcwd()
    except OSError:  # the agent has deleted its own directory
        cwd = ""
    return link.pack(
        link.HOOK_GREETING,
        f"agent={agent}",
        f"id={request_id}",
        f"attempt={attempt}",
        f"size={size}",
        f"cwd={cwd}",
        f"home={environment.variable('HOME') or environment.variable('USERPROFILE')}",
        f"policy={environment.setting('POLICY')}",
        f"trace={environment.setting('TRACE')}",
        f"account={_account()}",
        "surveys=1",
        "patient=1",
        *extra,
    )


def _account() -> str:
    if sys.platform == "win32":
        return environment.variable("USERNAME")
    return environment.variable("USER") or environment.variable("LOGNAME")


def _is_shielded(route: link.HomeRoute) -> bool:
    return system.access(route.shield_mark(environment.setting("POLICY")), system.F_OK)


def _serve(signer: link.Link, route: link.HomeRoute) -> bytes:
    while True:
        message = signer.receive()
        kind, words = message[:1], link.unpack(message[1:])
        if kind == link.READ:
            signer.send(_read(words[0], int(words[1]), int(words[2])))
        elif kind == link.FACTS:
            from ..transport import host

            signer.send(host.facts_frame(words[0]))
        elif kind == link.EFFECTS:
            from . import tree

            signer.send(tree.look(message[1:]))
        elif kind == link.SURVEY:
            from . import survey

            signer.send(survey.look(message[1:]))
        elif kind in (link.ANSWER, link.ANSWER_AND_STAY, link.SPOOLED):
            return message
        elif kind == link.SHIELD:
            from . import shield

            shield.note(route, words)
        elif kind == link.WAIT:
            from . import holds

            holds.look_around(message[1:], is_first=not _waits)
            _waits.append(message)
        elif kind == link.GAPS_SIGNED:
            from . import fallback

            fallback.forget_notes()
        elif kind != link.BUSY:  # which only starts the time-out anew
            from . import fallback

            raise fallback.NotRecorded(*words[:2])


def _read(path: str, offset: int, limit: int) -> bytes:
    """The file's size in 8 bytes and then the part asked for, or nothing if it cannot be read."""
    try:
        status = system.stat(path)
        if status.st_mode >> 12 != _REGULAR_FILE:  # opening a pipe would block
            return b""
        with open(path, "rb") as file:
            file.seek(offset)
            part = file.read(max(0, min(limit, status.st_size - offset)))
    except (OSError, ValueError):
        return b""
    return status.st_size.to_bytes(8, "big") + part


def _print(reply: bytes) -> None:
    """A second argument is what to print in place of nothing, where silence counts as a crash."""
    if reply := reply or "".join(sys.argv[2:3]).encode():
        try:
            sys.stdout.buffer.write(reply)
            sys.stdout.buffer.flush()
        except BrokenPipeError:  # the agent has gone, which is no outage
            system._exit(0)


def _stay(signer: link.Link, route: link.HomeRoute) -> None:
    """Let the agent go on, while a detached copy of this process reads for the relay."""
    if sys.platform == "win32":
        return
    try:
        if system.fork() == 0:
            system.setsid()
            system.closerange(0, 3)
            signer.socket.settimeout(60)
            _serve(signer, route)
    except OSError:
        pass  # the next hook takes up the reading
