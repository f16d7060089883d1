import asyncio
import socket
import threading

import pytest

from hushtrail.web.post import NoReply, post, post_async


@pytest.mark.parametrize("send", [post, lambda *args: asyncio.run(post_async(*args))])
def test_a_server_that_drips_its_headers_is_hung_up_on(send):
    hung_up = threading.Event()

    def drip(listener):
        with listener.accept()[0] as connection:
            try:
                connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
                while not hung_up.wait(0.02):
                    connection.sendall(b"x")
            except OSError:
                hung_up.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=(listener,), daemon=True).start()
        with pytest.raises(NoReply, match="did not answer within"):
            send(f"http://127.0.0.1:{listener.getsockname()[1]}/", {}, b"", 1)
        assert hung_up.wait(20)
