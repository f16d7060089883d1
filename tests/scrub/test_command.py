import pytest
from click.testing import CliRunner

from hushtrail.cli.scrub import command


def run(*args, stdin=b"", env=None):
    result = CliRunner().invoke(command, args, input=stdin, env=env, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout_bytes


def test_every_other_byte_is_kept():
    around = b"\xef\xbb\xbfpassword: %b\r\n\xff\xed\xa0\x80\0\x1b[1mlast"
    assert run(stdin=around % b"caf\xe9") == around % b"[REDACTED:assignment]"


def test_a_dotenv_file_loses_every_value(tmp_path):
    for name, expected in ((".env.local", b"A=[REDACTED:dotenv]\n"), ("a.txt", b"A=1\n")):
        (tmp_path / name).write_bytes(b"A=1\n")
        assert run(str(tmp_path / name)) == expected


def test_the_trace_profile_knows_this_machine(monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "quillbox.example")
    prompt, env = b"odile@quillbox:~$", {"USER": None, "LOGNAME": "odile"}
    assert run("--profile", "trace", stdin=prompt, env=env) == (
        b"[REDACTED:account]@[REDACTED:host]:~$"
    )
    assert run(stdin=prompt, env=env) == prompt


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_scrubbed_and_stays_utf16(encoding):
    scrubbed = run(stdin="\ufeffpassword=x\r\n".encode(encoding))
    assert scrubbed.decode(encoding) == "\ufeffpassword=[REDACTED:assignment]\r\n"
