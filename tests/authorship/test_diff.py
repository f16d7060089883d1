import random
import subprocess

from hushtrail.authorship.patches import FilePatch
from hushtrail.changes.diff import differences, lines_of, patch_of


def test_git_applies_every_patch_and_gets_the_new_text(tmp_path):
    rng, patch, expected = random.Random(1), "", {}
    for number in range(150):
        words = [f"w{n}\n" for n in range(rng.choice([2, 8, 500]))] + ["\n", "a\r\n", "-- x\f\n"]
        old = rng.choices(words, k=rng.choice([0, 1, 30, 300]))
        new = [x for line in old for x in rng.choices([[line], [], [line, words[0]]], [9, 1, 1])[0]]
        old, new = ("".join(side) + rng.choice(["", "end"]) for side in (old, new))
        name = f'{number} é"\t.txt' if number % 2 else f"{number} a.txt"
        (tmp_path / name).write_bytes(old.encode())
        expected[name], sides = new.encode(), (lines_of(old), lines_of(new))
        hunks = patch_of(*sides, differences(*sides))
        patch += "".join(FilePatch(0, name, "modified", 0, 0, hunks).lines())
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.encode(), cwd=tmp_path)
    assert {name: (tmp_path / name).read_bytes() for name in expected} == expected


def test_scattered_changes_in_a_long_file_stay_apart():
    old = [f"line {n}" for n in range(20_000)]
    new = ["changed" if n % 1000 == 5 else line for n, line in enumerate(old)]
    assert differences(old, new) == [(n, n + 1, n, n + 1) for n in range(5, 20_000, 1000)]
