"""Decide on a tool call. Nothing here reads a file, the clock or the environment."""

from hushtrail.policy.calls import Call, kind_of
from hushtrail.policy.engine import Decision, Match, Policy
from hushtrail.policy.loading import load_policy
from hushtrail.shell.bodies import split_bodies
from hushtrail.shell.locations import Places
from hushtrail.shell.patches import patch_paths

__all__ = [
    "Call",
    "Decision",
    "Match",
    "Places",
    "Policy",
    "kind_of",
    "load_policy",
    "patch_paths",
    "split_bodies",
]
