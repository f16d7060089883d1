"""Unpack a frozen release into a sandbox, as if it had been installed there."""

import hashlib
import json
import os
import sys
import zipfile

from tests.promises.freeze import FROZEN, SCRATCH, has_paths

HOME_ONLY = FROZEN / "0.1.0.zip"  # from before freeze.py kept hooks and every kind of bundle
RELEASES = sorted(path.stem for path in FROZEN.glob("*.zip") if path != HOME_ONLY)


def thaw(release, folder):
    """Return what the release itself said of its runs and bundles."""
    values = {
        b"@PYTHON@": sys.executable,
        b"@BASE_PYTHON@": os.path.realpath(sys.executable),
        b"@SCRATCH@": folder,
    }
    with zipfile.ZipFile(FROZEN / f"{release}.zip") as archive:
        for member in archive.infolist():
            data, path = archive.read(member), folder / member.filename
            if has_paths(member.filename):
                for placeholder, value in values.items():
                    data = data.replace(placeholder, os.fsencode(value))
            for parent in reversed(path.parents):
                parent.mkdir(0o700, exist_ok=True)
            path.write_bytes(data)
            path.chmod(member.external_attr >> 16 & 0o777)
        for name in archive.namelist():
            if (receipt := _receipt(folder, SCRATCH / name)).exists():
                receipt.rename(_receipt(folder, folder / name))
    return json.loads((folder / "said.json").read_text())


def _receipt(folder, settings_file):
    name = hashlib.sha256(os.fsencode(settings_file)).hexdigest()[:32]
    return folder / "state/hook/receipts" / f"{name}.json"
