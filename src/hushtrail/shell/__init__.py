"""Read a shell command, running nothing: its programs, files and hosts.

An `Analyzer` turns a command into `Action`s, which have paths, hosts and `Fact`s. `split_bodies`
takes the content out of a command. What should follow from any of it is the caller's to decide.
"""

from hushtrail.shell.actions import Action
from hushtrail.shell.analyzer import Analyzer
from hushtrail.shell.bodies import split_bodies
from hushtrail.shell.locations import Fact, Places
from hushtrail.shell.patches import patch_paths

__all__ = ["Action", "Analyzer", "Fact", "Places", "patch_paths", "split_bodies"]
