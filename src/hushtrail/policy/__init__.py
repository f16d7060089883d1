"""Decide on a tool call. Nothing here reads a file, the clock or the environment."""

from hushtrail.policy.engine import Decision, Match, Policy
from hushtrail.policy.loader import load_policy
from hushtrail.policy.tools import Call
from hushtrail.shell import Places
from hushtrail.shell.bodies import split_bodies
from hushtrail.shell.patches import patch_paths

__all__ = [
    "Call",
    "Decision",
    "Match",
    "Places",
    "Policy",
    "load_policy",
    "patch_paths",
    "split_bodies",
]
