import pytest

from hushtrail.protocol.requests import RunFilter
from hushtrail.reports.history import find_runs
from hushtrail.scrub.personal import without_personal


@pytest.mark.parametrize(
    "text",
    [
        "ssh -i key deploy@prod.example.com uptime",
        "git clone git@github.com:a/b.git && scp a dev@db.example.com:/tmp",
        "npm i left-pad@1.3.0 @types/node@latest && cp icon@2x.png out",
        "git commit -m 'Co-Authored-By: Model <noreply@example.com>'",
        "find . -size +10000000000c; date +%s; echo 1+12345678901; tail -n +2",
    ],
)
def test_what_names_no_person_stays(text):
    assert without_personal(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "ssh a@db.example.com grep zoë@example.com f",
            "ssh a@db.example.com grep [REDACTED:email] f",
        ),
        ("https://x.example/?to=jane%40example.com", "https://x.example/?to=[REDACTED:email]"),
        ("sms '+44 20 7946 0958' +14155550100", "sms '[REDACTED:phone]' [REDACTED:phone]"),
    ],
)
def test_addresses_and_numbers_go(text, shown):
    assert without_personal(text) == shown


def test_an_address_is_a_commitment_that_an_erasure_closes(local):
    command, path = "grep jane@example.com customers.csv", "/srv/jane@example.com/a.txt"
    with local.run() as run:
        run.decide("c1", "Bash", {"command": command})
        run.decide("c2", "Read", {"file_path": path})
        run.observe("Hello", source="mail from jane@example.com")
    call, _ = local.events(run.id, "tool.call")
    assert call["command"] == "grep [REDACTED:email] customers.csv" and "programs" not in call
    assert local.get(run.id, 2)[0]["content"] == {"command": command}
    for where in (RunFilter(grep="jane@example.com"), RunFilter(file=path)):
        assert len(find_runs(local, where)) == 1
    assert b"jane@" not in local.box.written(local.export(run.id))
    assert local.match(run.id, command.encode()).matches
    local.erase(run.id)
    assert not local.match(run.id, command.encode()).matches
