"""A second verifier that follows docs/format.md step by step, and uses none of Hushtrail's code.

It always checks as `--deep` does, holds the bundle in memory, and gives only the exit code.
"""

import json
import re
import zipfile
from base64 import b64decode, b64encode
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

REQUIRED = {"manifest.json", "records.jsonl", "checkpoint", "proofs.json"}
ZERO = "00" * 32


def require(condition):
    if not condition:
        raise ValueError("altered")


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def parse(text):
    value = json.loads(text)
    require(canonical(value) + b"\n" == text)
    return value


def unhex(text):
    require(bytes.fromhex(text).hex() == text)
    return bytes.fromhex(text)


def unbase64(text):
    require(b64encode(b64decode(text)).decode() == text)
    return b64decode(text)


def check_signature(vkey, message, signature):
    name, key_id, encoded = vkey.split("+", 2)
    key = unbase64(encoded)
    require(key[0] == 1 and sha256(name.encode() + b"\n" + key).digest()[:4] == unhex(key_id))
    Ed25519PublicKey.from_public_bytes(key[1:]).verify(signature, message)


def place(manifest, seq):
    require(type(seq) is int and 0 <= seq < 2**53)
    return unhex(manifest["log_id"]) + seq.to_bytes(8, "big")


def node(left, right):
    return sha256(b"\x01" + left + right).digest()


def root_of(leaves):
    if len(leaves) == 1:
        return leaves[0]
    k = 2 ** ((len(leaves) - 1).bit_length() - 1)
    return node(root_of(leaves[:k]), root_of(leaves[k:]))


def climb(leaf, i, size, hashes):
    require(i < size)
    last = size - 1
    while last > 0:
        if i % 2:
            leaf = node(unhex(hashes.pop(0)), leaf)
        elif i < last:
            leaf = node(leaf, unhex(hashes.pop(0)))
        i, last = i // 2, last // 2
    require(not hashes)
    return leaf


def keys_of(manifest):
    """Step 3."""
    handovers = manifest["handovers"]
    keys = [handover["old_key"] for handover in handovers] + [manifest["key"]]
    seqs = [handover["seq"] for handover in handovers]
    require(seqs == sorted(set(seqs)) and len({key.split("+")[0] for key in keys}) == 1)
    for handover, old, new in zip(handovers, keys, keys[1:], strict=False):
        require(handover["new_key"] == new)
        message = b"hushtrail/handover/v1\0" + place(manifest, handover["seq"])
        message += f"{old}\n{new}\n".encode()
        check_signature(old, message, unbase64(handover["old_sig"]))
        check_signature(new, message, unbase64(handover["new_sig"]))
    return keys


def open_checkpoint(note, manifest):
    """Step 5. Also returns the part that the manifest's digest covers."""
    text, block = note.decode().split("\n\n")
    origin, size, root, *_ = text.split("\n")
    require(re.fullmatch("0|[1-9][0-9]*", size) and re.fullmatch(r"(— [^\s+]+ \S+\n)+", block))
    lines = block.split("\n")[:-1]
    signers = [(line.split(" ")[1], unbase64(line.split(" ")[2])[:4].hex()) for line in lines]
    log = tuple(manifest["key"].split("+")[:2])
    require(origin == log[0] and signers[0] == log and log not in signers[1:])
    check_signature(manifest["key"], f"{text}\n".encode(), unbase64(lines[0].split(" ")[2])[4:])
    require(all(handover["seq"] < int(size) for handover in manifest["handovers"]))
    return int(size), unbase64(root), f"{text}\n\n{lines[0]}\n".encode()


def read_records(text, manifest, keys):
    """Steps 6, 7 and 10. Returns the leaves by seq, and each run's events and head."""
    leaves, runs, heads, last_seq, last_hash = {}, {}, {}, -1, ZERO
    *lines, rest = text.split(b"\n")
    require(not rest)
    for line in lines:
        record = parse(line + b"\n")
        require(record.keys() - {"event"} == {"seq", "prev_hash", "hash", "sig"})
        seq, digest, sig = record["seq"], unhex(record["hash"]), unbase64(record["sig"])
        require(seq > last_seq + 1 or (seq == last_seq + 1 and record["prev_hash"] == last_hash))
        last_seq, last_hash = seq, record["hash"]
        start = place(manifest, seq) + unhex(record["prev_hash"])
        key = keys[sum(handover["seq"] < seq for handover in manifest["handovers"])]
        check_signature(key, b"hushtrail/record-sig/v1\0" + start + digest, sig)
        leaves[seq] = sha256(b"\0" + digest + sig).digest()
        if "event" not in record:
            require(manifest["chain"])
            continue
        event = record["event"]
        require(sha256(b"hushtrail/record-hash/v1\0" + start + canonical(event)).digest() == digest)
        run_id, run_seq = event["run_id"], event["run_seq"]
        events = runs.setdefault(run_id, [])
        require(run_seq == len(events) and not (events and events[-1]["type"] == "run.final"))
        require(event["run_prev"] == (heads[run_id]["leaf"] if events else ZERO))
        events.append(event)
        heads[run_id] = {"run_seq": run_seq, "seq": seq, "leaf": leaves[seq].hex()}
    return leaves, runs, heads


def is_unqualified(events):
    types = [event["type"] for event in events]
    first_hand = events[0]["data"].get("origin") in ("hook", "sdk", "gateway", "signer")
    has_ended = types[-1] == "run.final" or events[0]["run_id"].startswith("hushtrail/signer")
    whole = types[0] == "run.start" and has_ended and "capture.gap" not in types
    return first_hand and whole


def check(file, trusted):
    names = file.namelist()
    members = {name: file.read(name) for name in names}
    require(len(members) == len(names) and members.keys() >= REQUIRED)

    manifest = parse(members.pop("manifest.json"))
    sig = unbase64(manifest.pop("sig"))
    check_signature(manifest["key"], b"hushtrail/manifest/v1\0" + canonical(manifest), sig)
    if manifest["format"] != "hushtrail-bundle/1":
        return 2
    keys = keys_of(manifest)

    size, root, members["checkpoint"] = open_checkpoint(members["checkpoint"], manifest)
    digests = {name: sha256(data).hexdigest() for name, data in members.items()}
    require(manifest["members"] == {name: f"sha256:{digests[name]}" for name in members})
    require(
        all(
            name in (*REQUIRED, "otel.json", "statement.json", f"policies/{digests[name]}.json")
            for name in members
        )
    )

    leaves, runs, heads = read_records(members["records.jsonl"], manifest, keys)
    require(runs and runs.keys() == {run["run_id"] for run in manifest["runs"]})
    for run, proof in zip(
        manifest["runs"], parse(members["proofs.json"])["inclusion"], strict=True
    ):
        require(heads[run["run_id"]].items() <= run.items() and proof["seq"] == run["seq"])
        require(climb(unhex(run["leaf"]), run["seq"], size, proof["hashes"]) == root)
    if manifest["chain"]:
        require(list(leaves) == list(range(size)) and root_of(list(leaves.values())) == root)
    return 0 if set(keys) & set(trusted) and all(map(is_unqualified, runs.values())) else 3


def exit_code(path, trusted):
    with zipfile.ZipFile(path) as file:
        try:
            return check(file, trusted)
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RecursionError,
            InvalidSignature,
        ):
            return 1
