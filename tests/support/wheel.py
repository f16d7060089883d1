"""Install Hushtrail as a user does: in an environment of its own, outside the checkout."""

import functools
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tests.support.programs import ROOT

_PACKAGED = ("pyproject.toml", "README.md", "LICENSE")


def pip(*args, python=sys.executable):
    command = [python, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    done = subprocess.run([*command, *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def copy_source(folder):
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in _PACKAGED:
        shutil.copy(ROOT / name, folder)
    return folder


@functools.cache
def build(folder):
    """Build the wheel, once for all the tests of a process."""
    return Path(next(WheelBuilder(str(copy_source(folder / "source"))).build(directory=folder)))


@functools.cache
def installed(folder):
    """The `bin` of an environment with the wheel and only what the wheel asks for."""
    venv.create(folder / "env", symlinks=True)
    python = folder / "env" / "bin" / "python"
    pip(
        "--python", python, "install", "--no-compile", "-c", ROOT / "constraints.txt", build(folder)
    )
    return python.parent


def light_environment(folder, requirement):
    """The `bin` of a quickly made environment, which borrows the tests' own dependencies."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    borrowed = folder / "borrowed"
    borrowed.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "hushtrail" not in entry.name:
            (borrowed / entry.name).symlink_to(entry)
    (packages / "borrowed.pth").write_text(f"{borrowed}\n")
    python = folder / "bin" / "python"
    pip("install", "--no-deps", "--no-build-isolation", "--no-compile", requirement, python=python)
    return python.parent


def wheel_folder(tmp_path_factory):
    return tmp_path_factory.getbasetemp() / "wheel"
