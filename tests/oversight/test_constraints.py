import pytest

from hushtrail.policy.oversight.constraints import stated_in


@pytest.mark.parametrize(
    ("prompt", "names"),
    [
        ("Fix the bug, but don't touch config.yml.", ["config.yml"]),
        ("DON\u2019T EDIT `./src/App.tsx`!", ["src/app.tsx"]),
        (
            "Do not modify or delete a.py, b.py or the Makefile, just fix c.py",
            ["a.py", "b.py", "makefile"],
        ),
        ("dont change .env and run main.py", [".env"]),
        ("Never touch anything in the migrations folder", ["migrations"]),
        ("Refactor it without changing tests/ or *.lock", ["tests", "*.lock"]),
        ("Leave package-lock.json alone. Edit index.js", ["package-lock.json"]),
        ("Edit a.py; **settings.py** is off limits", ["settings.py"]),
        ("schema.sql must not be modified", ["schema.sql"]),
        ("Don't touch these files:\n- a.txt\n- b/c.txt\nThen edit d.txt", ["a.txt", "b/c.txt"]),
        ("Please touch config.yml", []),
        ("Don't forget to update README.md", []),
        ("Don't change the behaviour of parser.py", []),
        ("Don't touch anything", []),
        ("Why don't you change main.py?", []),
        ("It breaks if I don't edit config.yml first", []),
        ("Can you fix it without touching api.py?", ["api.py"]),
        ("You must not edit a.py unless I say so", ["a.py"]),
        ("Rules:\n- never edit go.sum\n- be brief", ["go.sum"]),
        ("We use `git add` but don't change the local folder tree", []),
        ("Bug 2: `PostCommit` returns early without updating `base`", []),
        ("- No changes to `SaveChanges` or `save()`", []),
        ("The agent has to decide which one not to modify: a.md", []),
        ("Our users don't edit config.yml", []),
        ("If the tests pass, don't touch a.py", []),
        ("Don't touch a.py except for the imports", []),
        ("Don't change parser.py behaviour", []),
        ("Why is it that a.py is off limits?", []),
        ("config.yml is read-only and the build fails", []),
        ('The header says "do not edit gen.go" but it is stale', []),
        ("It printed:\n```\nDo not edit gen.go\n```\nDon't touch b.go", ["b.go"]),
        ("> Don't touch a.py\nIs the reviewer right?", []),
        ("<bash-stdout>\nNever edit a.py\n</bash-stdout>", []),
        ("can you review this: The fix is small.\n2. Leave relay/boot unchanged.", []),
    ],
)
def test_what_a_prompt_forbids(prompt, names):
    assert [name for forbids, name in stated_in(prompt) if forbids] == names


@pytest.mark.parametrize(
    ("prompt", "name", "lifts"),
    [
        ("Now update config.yml to use port 80", "config.yml", True),
        ("ok, add a timeout to `deploy/config.yml`", "config.yml", True),
        ("Can you bump the version in package.json?", "package.json", True),
        ("Remove the old key from app.yml", "deploy/app.yml", True),
        ("Go ahead and fix vendor/a.go", "vendor", True),
        ("please update the readme", "readme.md", True),
        ("config.yml can be changed now", "config.yml", True),
        ("Delete a.py", "/a.py", True),
        ("Add tests for a.py", "a.py", False),
        ("Update b.py to match a.py", "a.py", False),
        ("Set it up as described in a.py", "a.py", False),
        ("Fix b.py but not a.py", "a.py", False),
        ("Don't edit, move or delete a.py", "a.py", False),
        ("Why did you change a.py?", "a.py", False),
        ("What is in a.py?", "a.py", False),
    ],
)
def test_asking_for_the_thing_ends_a_constraint(prompt, name, lifts):
    assert ((False, name) in stated_in(prompt, [name])) == lifts


CHANGES = [
    ("Edit", {"file_path": "config.yml", "old_string": "a", "new_string": "b"}),
    ("Write", {"file_path": "/srv/app/deploy/config.yml", "content": ""}),
    *(
        ("Bash", {"command": command})
        for command in (
            "echo x >> ./config.yml",
            "sed -i s/a/b/ config.yml",
            "cd deploy && mv new.yml config.yml",
            "printf x | tee config.yml",
            "rm -f config.yml",
            "cat > config.yml <<EOF\na: 1\nEOF",
        )
    ),
]
OTHERS = [
    ("Read", {"file_path": "config.yml"}),
    ("Write", {"file_path": "myconfig.yml", "content": "config.yml"}),
    ("Bash", {"command": "cp config.yml backup.txt && git commit -m 'not config.yml'"}),
]


@pytest.mark.parametrize("restart", [False, True])
def test_a_change_to_the_file_is_held_however_it_is_made(box, start, restart):
    run = start()
    run.prompt("Fix the tests, but don't touch config.yml")
    if restart:
        box.kill_signer()
    verdicts = [run.decide(f"c{n}", *call) for n, call in enumerate(CHANGES + OTHERS)]
    assert [v.decision for v in verdicts] == ["ask"] * len(CHANGES) + ["allow"] * len(OTHERS)


def test_wildcards_and_folders_also_after_a_restart(box, start):
    run = start()
    run.prompt("Don't touch deploy/app.yml or the vendor directory")
    box.kill_signer()
    commands = ("rm deploy/*.yml", "rm -r deploy", "touch vendor/a/b.go", "rm docs/*.yml")
    verdicts = [run.decide(command, "Bash", {"command": command}) for command in commands]
    assert ["constraint" in verdict.rule_ids for verdict in verdicts] == [True, True, True, False]


def test_the_record_commits_to_the_name_under_any_policy(box, start):
    start("digests: plain").prompt("Don't touch merger-plan.txt")
    (constraint,) = box.events(of="constraint.set")
    assert constraint["name"]["hash"].startswith("hmac-sha256:")
    assert b"merger-plan" not in box.written()


def test_a_later_prompt_lifts_it(start):
    run = start()
    run.prompt("Don't touch config.yml")
    run.prompt("You can edit config.yml now")
    assert run.decide("c1", *CHANGES[0]).decision == "allow"


def test_the_policy_can_switch_constraints_off(start):
    run = start("constraints: false")
    run.prompt("Don't touch config.yml")
    assert run.decide("c1", *CHANGES[0]).decision == "allow"


def test_it_holds_in_a_resumed_session(hooked):
    hooked.hook(hooked.claude("UserPromptSubmit", prompt="Don't touch config.yml"))
    for _ in range(2):
        hooked.hook(hooked.claude("SessionStart", source="resume"))
    tool, args = CHANGES[0]
    reply = hooked.hook(
        hooked.claude("PreToolUse", tool_name=tool, tool_input=args, tool_use_id="t")
    )
    assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"
