"""Keep a fingerprint of each line that a run writes, by a tool or in its working tree.

They are sealed under a key that comes from the run's salt key, and kept beside the ledger. So they
outlive the vault, die on erasure, and are in no bundle.
"""

import posixpath
import re
import time

import msgspec

from hushtrail.changes.diff import differences, lines_of, patch_of
from hushtrail.changes.edits import actions_in, applied, edits_in, gives_text, holds_secrets, near
from hushtrail.changes.fingerprints import Hunk, added_lines, hunks_of
from hushtrail.evidence.events import FileChanged
from hushtrail.evidence.times import seconds_of
from hushtrail.hook.tree import MAX_FILE_BYTES
from hushtrail.policy import Call
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.requests import FinishedEdit, Writing
from hushtrail.protocol.steps import Changed
from hushtrail.scrub.personal import without_personal
from hushtrail.shell.actions import Edit
from hushtrail.shell.paths import resolve
from hushtrail.signer.draft import MAX_CLEAR_BYTES, Draft
from hushtrail.signer.run import FileCall, OpenRun
from hushtrail.vault.items import encrypt

SEALED_AS = b"edit"

_MAX_OPEN = 256
_REMEMBERED_FILES = 32
_REMEMBERED_CHARACTERS = 1 << 20
_LINE_NUMBER = re.compile(r"^ {0,8}\d{1,8}(?:\t|→)", re.MULTILINE)


class Fingerprinted(msgspec.Struct, array_like=True):
    writing: Writing
    hunks: list[Hunk]


def note_call(run: OpenRun, call: Call, call_id: str, run_seq: int, occurred: str | None) -> None:
    """Hold a call, with scrubbed arguments, until its result shows whether it took effect."""
    if call.kind == "read" or gives_text(call.tool, call.kind, call.args):
        if not call.cwd:
            call = msgspec.structs.replace(call, cwd=run.state.start.cwd or "")
        run.file_calls[call_id] = FileCall(call, run_seq, _seconds(occurred))
        if len(run.file_calls) > _MAX_OPEN:
            del run.file_calls[next(iter(run.file_calls))]


def note_result(run: OpenRun, call_id: str, outcome: str, result: object) -> None:
    held = run.file_calls.pop(call_id, None)
    if held is None:
        return
    call, path = held.call, held.call.args.get("file_path")
    # A command that fails may have done part of its work.
    if outcome not in ("ok", "done") and (outcome, call.kind) != ("failed", "shell"):
        return
    if call.kind != "read":
        prompt = run.state.prompt_at(held.at)
        writing = Writing("", held.run_seq, held.at, held.at, "edit", run.state.model, prompt)
        _keep_call(run, call, writing)
    elif isinstance(path, str) and isinstance(result, str):
        path, text = resolve(path, call.cwd).replace("\\", "/"), result[:MAX_FILE_BYTES]
        text = _LINE_NUMBER.sub("", text) if _LINE_NUMBER.match(text) else text
        is_part = call.args.get("offset") or call.args.get("limit")
        earlier = run.known_files.get(path, "") if is_part else ""
        _remember(run.known_files, path, f"{text}\n{earlier}" if earlier else text)


def _keep_call(run: OpenRun, call: Call, writing: Writing) -> None:
    key, known = run.ids.line_key, run.known_files
    for path, edits in edits_in(actions_in(call)):
        hunks: list[Hunk] = []
        is_whole = edits[0].old is None
        creates = is_whole and path not in known
        for edit in edits:
            if call.kind == "shell" and edit.old is None:  # which may only have added to the file
                edit = Edit("", edit.new)
            old, new, is_applied = applied(
                edit, known.get(path), bool(call.args.get("replace_all"))
            )
            if max(len(old), len(new)) <= MAX_FILE_BYTES:
                hunks += added_lines(*near(edit, old, new), key)
                if is_applied:
                    _remember(known, path, new)
        written = msgspec.structs.replace(writing, path=path, how="write" if is_whole else "edit")
        _keep(run, Fingerprinted(written, hunks), creates=creates)


def _remember(known: dict[str, str], path: str, text: str) -> None:
    known.pop(path, None)
    known[path] = text
    while len(known) > _REMEMBERED_FILES or sum(map(len, known.values())) > _REMEMBERED_CHARACTERS:
        del known[next(iter(known))]


def _seconds(occurred: str | None) -> float:
    try:
        return seconds_of(occurred) if occurred else time.time()
    except (ValueError, OverflowError):
        return time.time()


def changed(run: OpenRun, step: Changed) -> None:
    """Each side is scrubbed whole: a hunk may lack what shows a line to be a secret."""
    draft, path = Draft(run, step), plain_text(step.path)
    data = FileChanged(step.status, no_text="secret" if holds_secrets(path) else step.no_text)
    if max(len(step.old), len(step.new)) > MAX_FILE_BYTES:
        data.no_text = "too_large"
    path = draft.label(path, MAX_CLEAR_BYTES)
    data.path = without_personal(path) if "paths" in run.policy.clear_fields else None
    patch = ""
    if not data.no_text:
        run.scrubber.text(plain_text(step.new))  # so that both sides lose the same secrets
        old, new = (lines_of(run.scrubber.text(plain_text(t)).text) for t in (step.old, step.new))
        gaps = differences(old, new)
        data.removed, data.added = (sum(gap[n + 1] - gap[n] for gap in gaps) for n in (0, 2))
        patch, at = patch_of(old, new, gaps), _seconds(step.occurred_at)
        whole = posixpath.join(run.scrubber.text(plain_text(step.root)).text, path)
        since, model = _seconds(step.since), run.state.model
        writing = Writing(whole, run.next_seq, since, at, "tree", model, run.state.prompt_at(at))
        hunks = list(hunks_of(new, gaps, len(old), run.ids.line_key))
        edit = Fingerprinted(writing, hunks)
        _keep(run, edit, creates=step.status == "added")
    value = {"path": path, "patch": patch}
    data.content = draft.content(value, "[REDACTED:" in patch, keep=True, readable=False)
    draft.sign(data)


def _keep(run: OpenRun, edit: Fingerprinted, *, creates: bool) -> None:
    writing, cipher = edit.writing, run.fingerprint_cipher
    # A tree's edit that adds nothing still shows that a rewrite of the file added nothing.
    if cipher and (edit.hunks or (writing.how == "tree" and not creates)):
        sealed = encrypt(cipher, msgspec.msgpack.encode(edit), SEALED_AS)
        name = run.ids.of_file_name(writing.path)
        run.keep(FinishedEdit(name, int(writing.since * 1000), creates, sealed))
