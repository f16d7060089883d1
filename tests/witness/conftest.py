import pytest

from hushtrail.home.layout import Home
from hushtrail.witness.cosigner import Cosigner
from hushtrail.witness.state import WitnessState
from hushtrail.witness.trust import KeyFiles


class Bench:
    """The witness's logic, in the test's own process."""

    def __init__(self, folder):
        self.home, self.key_file = Home(folder / "witness"), folder / "logs.vkeys"
        self.memory, self.warnings = None, []

    def trust(self, *vkeys):
        self.key_file.write_text("".join(f"{vkey}\n" for vkey in vkeys))

    def start(self, public=False):
        self.stop()
        self.memory = WitnessState(self.home)
        return Cosigner(self.memory, KeyFiles([self.key_file], self.warnings.append), public=public)

    def stop(self):
        if self.memory:
            self.memory.close()


@pytest.fixture
def bench(tmp_path):
    yield (bench := Bench(tmp_path))
    bench.stop()
