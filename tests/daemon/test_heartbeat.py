import asyncio
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from hushtrail.daemon import heartbeat
from hushtrail.hook import main
from hushtrail.transport import link


@pytest.mark.parametrize(("is_busy", "beats"), [(True, 14), (False, 0)])
def test_a_hook_is_kept_waiting_only_for_workers_and_not_for_ever(monkeypatch, is_busy, beats):
    async def serve():
        with heartbeat.Heartbeat(hook, SimpleNamespace(is_busy=is_busy)):
            for _ in range(100):
                await asyncio.sleep(0)

    hook = Mock()
    monkeypatch.setattr(heartbeat, "_SECONDS", 0)
    asyncio.run(serve())
    assert hook.say_busy.call_count == beats


def test_the_hook_waits_on_and_does_not_take_its_call_for_held():
    signer = Mock(receive=Mock(side_effect=[link.BUSY, link.ANSWER + b"yes"]))
    assert main._serve(signer, link.HomeRoute("")) == link.ANSWER + b"yes" and not main._waits
