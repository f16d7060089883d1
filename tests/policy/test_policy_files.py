import hashlib
import json

import pytest

from hushtrail.agents import AGENTS
from hushtrail.errors import HushtrailError
from hushtrail.policy import Policy, load_policy
from tests.policy.support import DEFAULT, policy_of, run, use

TOKEN = "ghp_" + "aB3dE6gH9" * 4


def load(files, name):
    def read(path):
        if path not in files:
            raise FileNotFoundError(2, "No such file or directory")
        return files[path].encode()

    return load_policy(name, read, AGENTS)


def refusal(files):
    with pytest.raises(HushtrailError) as error:
        load(files, next(iter(files)))
    assert error.value.code == "bad_policy"
    return str(error.value)


def only(conditions):
    return policy_of(f"extends: none\nrules:\n- {{id: r, decision: deny, {conditions}}}")


def test_defaults():
    assert (DEFAULT.content_capture, DEFAULT.digests) == ("hashed", "salted")
    assert (DEFAULT.reasoning_capture, DEFAULT.custom_scrub) == (False, None)
    assert {"command", "paths", "cwd", "transcript_path"} <= DEFAULT.clear_fields
    assert DEFAULT.hash == "sha256:" + hashlib.sha256(DEFAULT.snapshot).hexdigest()


@pytest.mark.parametrize("text", ["", "# nothing\n", "extends: Default", "rules:\n"])
def test_a_file_keeps_the_default_rules_unless_it_says_otherwise(text):
    assert policy_of(text).hash == DEFAULT.hash
    assert run("rm -rf ~", policy_of("extends: none")).decision == "allow"


def test_a_child_inherits_settings_and_adds_replaces_and_switches_off_rules():
    files = {
        "/team/base.yaml": "content_capture: full\ndigests: plain\nscrub: {patterns: {a: 'A\\d+'}}",
        "/team/me/p.yaml": """
            extends: ../base.yaml
            digests: salted
            clear_fields: [url]
            rules:
              - {id: privilege.use, enabled: false}
              - {id: credentials.read, decision: deny, fact: reads_credential, reason: Ask first.}
              - {id: mine, decision: ask, command: make release}
        """,
    }
    policy = load(files, "/team/me/p.yaml")
    assert (policy.content_capture, policy.digests) == ("full", "salted")
    assert policy.clear_fields == {"url"}
    assert json.loads(policy.snapshot)["scrub"] == {"patterns": {"a": "A\\d+"}}
    assert policy.custom_scrub is not None
    assert b"/team" not in policy.snapshot
    assert run("sudo ls", policy).decision == "allow"
    assert run("cat .env", policy).reasons == ("Ask first.",)
    assert run("make release", policy).decision == "ask"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ncontent_captur: full", "line 2: unknown key 'content_captur'. Did you mean 'content_c"),
        ("rules:\n- id: a\n  decision: denied\n  tool: Bash", "line 3: unknown value"),
        ("rules:\n- {id: a, decision: ask, fact: run_download}", "mean 'runs_download'"),
        ("rules:\n- {id: a, decision: ask}", "line 2: this rule needs one of"),
        ("rules:\n- {id: a, tool: Bash}", "needs a 'decision'"),
        ("rules:\n- id: a\n  decision: ask\n  argument: {url: '(?=x)'}", "line 4: 'argument'"),
        ("rules:\n- {id: a, decision: ask, command: ['']}", "empty"),
        ("rules:\n- {id: a, enabled: false}\n- {id: A, enabled: false}", "two rules"),
        ("rules:\n- {id: privilege.us, enabled: false}", "Did you mean 'privilege.use'"),
        ("scrub:\n  patterns: {a: '('}", "line 2"),
        ("extends: defualt", "takes default, none or a path"),
        ("extends: ./p.yaml", "circle"),
    ],
)
def test_a_mistake_is_refused_with_its_place(text, expected):
    message = refusal({"p.yaml": text})
    assert "p.yaml" in message
    assert expected in message


@pytest.mark.parametrize(
    "text",
    [
        f"rules:\n- {{id: a, decision: deny, command: 'curl {TOKEN}'}}",
        f"rules:\n- {{id: a, decision: deny, argument: {{command: '.*{TOKEN}|x'}}}}",
        f"rules:\n- {{id: {TOKEN}, enabled: false}}",
        f"\nscrub: {{patterns: {{mine: {TOKEN}}}}}",
        f"\nextends: {TOKEN}",
    ],
)
def test_a_literal_secret_is_refused_and_not_repeated(text):
    message = refusal({"p.yaml": text})
    assert "line 2: this looks like a literal secret" in message
    assert TOKEN[4:12] not in message


def test_patterns_and_prose_about_secrets_are_no_secrets():
    policy = policy_of(
        r"""
        scrub: {patterns: {ours: 'token=[a-z0-9]{32}', github: 'ghp_[A-Za-z0-9]{36}'}}
        rules:
          - id: no-password
            decision: deny
            reason: "Never type a password: use the keychain."
            argument: {command: '--password=\S+'}
        """
    )
    assert run("mysql --password=x", policy).decision == "deny"


def test_a_damaged_snapshot_is_refused():
    with pytest.raises(HushtrailError, match="damaged"):
        Policy.from_snapshot(DEFAULT.snapshot[:-9], AGENTS)


@pytest.mark.parametrize(
    ("conditions", "matching", "other"),
    [
        ("command: rm -rf", "sudo /bin/rm x --force -R", "rm -r x; echo rm -rf"),
        ("command: git push", "git --no-pager -C a push", "git --no-pager stash push"),
        ("command: kubectl delete", "kubectl -n a delete b", "kubectl get delete"),
        ("command: 'gcloud ** delete'", "gcloud a b delete c", "gcloud a b list"),
        ("command: helm --kube-context=prod*", "helm ls --kube-context prod1", "helm ls prod"),
        ("command: npm i, unless_command: npm -D", "npm i a", "npm i -D a"),
        ("path: secrets/", "cd secrets && cat a", "echo secrets/a"),
        ("path: 'db/**/*.sql', access: write", "echo > db/a/b/c.sql", "cat db/c.sql"),
        ("path: db/live, access: delete", "rm -r db", "touch db/live"),
        ("path: ~/notes, unless_path: '*.md'", "cat ../notes/a", "cat ../notes/a.md notes/a"),
        ("host: example.com", "curl https://a@API.example.com:1/", "curl example.com@b.org"),
        ("command: curl, unless_host: example.com", "curl example.com b.org", "curl example.com"),
        ("tool: Bash, argument: {command: '^ls'}", "ls", "pwd"),
        ("command: cat, path: a", "cat a", "cat b; head a"),
    ],
)
def test_conditions(conditions, matching, other):
    policy = only(conditions)
    assert (run(matching, policy).rule_ids, run(other, policy).rule_ids) == (("r",), ())


def test_a_tool_is_named_by_kind_or_by_glob():
    assert use("run_shell_command", only("tool: Bash"), command="ls").decision == "deny"
    assert use("read_file", only("tool: Read")).decision == "deny"
    assert use("mcp__mail__send", only("tool: 'mcp__mail__*'")).decision == "deny"
    assert use("WebSearch", only("tool: Grep")).decision == "allow"


@pytest.mark.parametrize("name", ["mon caf\xe9", "mon cafe\u0301", "mon\xa0caf\xe9"], ids=ascii)
def test_a_path_matches_however_it_was_typed(name):
    policy = only(f"path: '~/{name}'")
    for typed in ("mon caf\xe9", "Mon Cafe\u0301"):
        assert use("Read", policy, file_path=f"/home/dev/{typed}/a").decision == "deny"
        assert run(f"cat ~/'{typed}'/a", policy).decision == "deny"
    assert run("cat ~/'mon cafe'/a", policy).decision == "allow"
