"""Start the gateway, and end its runs when it stops."""

import ipaddress
from collections.abc import Callable
from contextlib import closing

from msgspec import Struct

from hushtrail.client.channel import Channel
from hushtrail.descriptor import Descriptor
from hushtrail.gateway.proxy import Proxy
from hushtrail.gateway.recorder import Recorder
from hushtrail.gateway.shield import RequestShield
from hushtrail.gateway.upstream import Upstream
from hushtrail.home.config import read_optional
from hushtrail.home.layout import Home
from hushtrail.settings.shield import is_chosen
from hushtrail.web import server
from hushtrail.yamlfile import load_yaml


class _Settings(Struct, forbid_unknown_fields=True):
    show_reasoning: bool = True


def serve(
    url: str,
    listen: str,
    show_reasoning: bool | None,
    agents: tuple[Descriptor, ...],
    say: Callable[[str], None],
) -> None:
    upstream = Upstream(url)
    if show_reasoning is None:
        show_reasoning = _settings(Home.default()).show_reasoning
    with (
        server.listen(listen) as listener,
        Channel() as channel,
        closing(Recorder(channel, agents)) as recorder,
    ):
        is_recording = recorder.fail_mode.ask()
        say(f"The gateway is serving {server.address_of(listener)}")
        say(f"It forwards to {upstream.origin}. Use its address as your agent's base URL.")
        if not is_recording:
            fate = "go unrecorded" if recorder.fail_mode.is_open else "are refused"
            say(f"The signer is down, so for now calls {fate}. Run `hushtrail doctor`.")
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            say("It speaks plain HTTP and asks for no key. Put TLS and a login in front of it.")
        if shield := RequestShield() if is_chosen(channel, agents) else None:
            say("The shield is on: secrets are withheld from the model.")
        server.run(Proxy(upstream, recorder, show_reasoning, shield), listener)


def _settings(home: Home) -> _Settings:
    path = home.root / "gateway.yaml"
    return load_yaml(read_optional(path), str(path), _Settings)
