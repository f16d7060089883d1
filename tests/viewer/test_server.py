"""Who the viewer answers, and what a request can change."""

import json
import sys
import threading
import zipfile
from urllib.parse import urlsplit

import httpx
import pytest

from hushtrail.protocol import requests
from hushtrail.viewer.page import live_page
from hushtrail.viewer.server import Viewer
from tests.support import wheel
from tests.support.programs import ROOT
from tests.viewer import story
from tests.viewer.support import viewing


@pytest.fixture(scope="module")
def client(home):
    """It sends what the page sends."""
    origin, _, token = home.address.partition("/?token=")
    headers = {"Origin": origin, "Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=origin, headers=headers, trust_env=False) as opened:
        yield opened


@pytest.fixture
def approval(home):
    """The request that would approve a held call, which must still be held afterwards."""
    run = story.Recording(home.signer, "test", "guarded")
    held = run.decide("Bash", story.FORCE_PUSH).approval_id
    size = home.signer.call(requests.LogSize())
    yield {"ask": "answer", "id": held, "approve": True}
    assert home.signer.call(requests.LogSize()) == size
    assert held in [each.id for each in home.signer.call(requests.ListApprovals())]
    run.end()


def test_the_page_comes_from_loopback_under_a_strict_policy(client, home):
    assert urlsplit(home.address).hostname == "127.0.0.1"
    response = client.get(home.address)
    policy = response.headers["Content-Security-Policy"]
    assert response.status_code == 200 and "unsafe" not in policy
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert response.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("query", ["", "token=", "token=wrong", "token=%FF%00"])
def test_the_page_needs_the_token(client, query):
    response = client.get(f"/?{query}")
    assert response.status_code == 403 and "with its token" in response.text


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Authorization", None),
        ("Authorization", "Bearer wrong"),
        ("Origin", None),
        ("Origin", "null"),
        ("Origin", "http://other.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Host", "other.example"),
    ],
)
def test_a_request_needs_the_token_and_the_right_host_and_origin(client, approval, name, value):
    request = client.build_request("POST", "/api", json=approval)
    del request.headers[name]
    request.headers.update({name: value} if value else {})
    assert client.send(request).status_code == 403


def test_a_name_that_was_pointed_at_loopback_gets_no_page(client, home):
    host = f"other.example:{client.base_url.port}"
    assert (
        client.get(home.address, headers={"Host": host, "Origin": f"http://{host}"}).status_code
        == 403
    )


def test_only_a_post_changes_anything(client, home, approval):
    token = urlsplit(home.address).query
    for question in (approval, {"ask": "content", "run": home.eventful, "seq": 1}):
        query = f"{token}&{httpx.QueryParams(question)}"
        for path, status in [("/", 200), ("/api", 404), ("/web/live.js", 404)]:
            assert client.request("GET", f"{path}?{query}", json=question).status_code == status
        for method in ("PUT", "OPTIONS"):
            assert client.request(method, f"/api?{query}", json=question).status_code == 501


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"\xff", 400),
        (b"[" * 60_000, 400),
        (b'{"ask":"erase"}', 400),
        (b'{"ask":"records","run":"last","start":-1}', 400),
        (b'{"ask":"run","run":"nothing"}', 404),
        (b'{"ask":"answer","id":"nothing","approve":true}', 404),
        (b" " * 70_000, 413),
    ],
    ids=range(8),
)
def test_a_bad_request_gets_a_message(client, body, status):
    response = client.post("/api", content=body)
    assert response.status_code == status and response.json()["error"]


def test_no_answer_holds_a_planted_secret(client, home):
    run = story.Recording(home.signer, "test", "planted")
    run.decide("Bash", {"command": f"TOKEN={home.secret} {story.FORCE_PUSH['command']}"})
    seqs = range(len(home.reader.records(home.eventful)))
    questions = [
        *({"ask": ask} for ask in ("runs", "held", "exposure", home.secret)),
        *({"ask": "records", "run": each, "start": 0} for each in (run.id, home.eventful)),
        *({"ask": "content", "run": home.eventful, "seq": seq} for seq in seqs),
        {"ask": "run", "run": home.secret},
        {"ask": "find", "grep": home.secret},
        {"ask": "titles", "runs": [home.eventful, home.secret]},
        {"ask": "answer", "id": home.secret, "approve": False},
    ]
    answers = json.dumps([client.post("/api", json=question).json() for question in questions])
    run.end()
    assert "GITHUB_TOKEN=[REDACTED:github_token]" in answers
    assert home.secret not in answers + client.get(f"/{home.secret}").text
    assert home.secret.encode() not in home.box.written()


def test_an_address_off_loopback_is_refused(box):
    assert "loopback only" in box.cli("view", "--listen", "192.0.2.1:0", code=2).stderr


def test_the_wheel_has_every_web_file(tmp_path_factory):
    source = ROOT / "src"
    web = {
        path.relative_to(source).as_posix() for path in source.glob("hushtrail/viewer/web/**/*.*")
    }
    with zipfile.ZipFile(wheel.build(wheel.wheel_folder(tmp_path_factory))) as built:
        assert web and web <= set(built.namelist())


def test_the_viewer_needs_no_extra(box):
    without = "import sys; sys.modules.update(starlette=None, uvicorn=None, psycopg=None)"
    command = (sys.executable, "-c", f"{without}; from hushtrail.cli import main; main()")
    with viewing(box, command=command) as address:
        assert "<title>Hushtrail" in httpx.get(address, trust_env=False).text


@pytest.fixture
def viewer():
    with Viewer("127.0.0.1:0", live_page(), lambda _: b"[]") as made:
        threading.Thread(target=made.serve_forever, args=[0.01], daemon=True).start()
        yield made
        made.shutdown()


def test_a_ticket_is_good_for_one_cookie_which_other_ports_do_not_get(viewer):
    address = viewer.address_for_once()
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        page = browser.get(address)
        assert page.status_code == 200 and viewer.token not in address + str(page.url)
        assert browser.get(address).status_code == 403
        origin = {"Origin": address.partition("/?")[0]}
        assert browser.post(page.url.join("api"), headers=origin).json() == []
        assert browser.post(page.url.join("api")).status_code == 403
        assert "Cookie" not in browser.build_request("GET", "http://127.0.0.1:1/").headers
        browser.cookies.clear()
        assert browser.get(page.url).status_code == 403
        assert [browser.get(viewer.address).status_code for _ in range(2)] == [200, 200]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whose a connection is")
def test_another_user_cannot_take_the_ticket_first(viewer, monkeypatch):
    address = viewer.address_for_once()
    with monkeypatch.context() as patch:
        patch.setattr("hushtrail.viewer.server._OWN_USERS", ())
        assert httpx.get(address, trust_env=False).status_code == 403
    assert httpx.get(address, trust_env=False).status_code == 303
