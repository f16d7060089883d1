import pytest

from hushtrail.scrub import mentions_dotenv, scrub


@pytest.mark.parametrize(
    "text",
    [
        *("cat .env", "/srv/app/.env.local", "prod.env", "C:\\app\\.ENV", "source .envrc"),
        *("**/.env*", "*.env", "cat .e*", "cat .en?", "cat .[e]nv", "*.{yml,env}", r"\.env$"),
        *("--env-file=.env_prod", "cat subprocess.env", "cat config/os.env", "cat deno.env.local"),
    ],
)
def test_a_mention(text):
    assert mentions_dotenv(text)


@pytest.mark.parametrize(
    "text",
    [
        *("grep process.env.KEY", "import.meta.env", "ls .venv", "os.environ", "env | sort"),
        *("a.envelope", "ls *.py", "grep 'a.*b'", "cat .eslintrc*", "Deno.env.get('A')", ""),
        "grep cmd.Env main.go",
    ],
)
def test_no_mention(text):
    assert not mentions_dotenv(text)


def test_a_written_value_goes_however_long_its_name_is():
    assert "otter" not in scrub(f'echo "{"A" * 300}=otter" >> .env', dotenv=True).text
