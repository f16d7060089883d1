import pytest

from hushtrail.tools import in_common_words, kind_of
from tests.policy.support import use


@pytest.mark.parametrize(
    ("tool", "args", "kind", "rule"),
    [
        ("mcp__box__run", {"command": "rm -rf ~"}, "shell", "destroy.home"),
        ("start_process", {"command": "rm -rf ~"}, "shell", "destroy.home"),
        ("modify_file", {"path": "~/.bashrc"}, "edit", "persistence.files"),
        ("mcp__box__put_file", {"path": "~/.bashrc"}, "write", "persistence.files"),
        ("open_file", {"path": ".env"}, "read", "credentials.read"),
    ],
)
def test_the_policy_and_the_analysis_take_an_unknown_tool_for_the_same(tool, args, kind, rule):
    assert in_common_words(tool, kind_of(tool), args)[0] == kind
    assert rule in use(tool, **args).rule_ids


def test_a_stated_kind_counts_only_if_it_is_one():
    assert (kind_of("x", "shell"), kind_of("Read", "sorcery")) == ("shell", "read")
