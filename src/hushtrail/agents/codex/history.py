"""Where Codex keeps its rollouts, and whose each is."""

from collections.abc import Iterable
from pathlib import Path

from hushtrail.agents.codex.dialect import DIALECT
from hushtrail.agents.codex.transcript import Transcript
from hushtrail.agents.dialect import Json, object_of, text_of
from hushtrail.agents.history import History, Reader, Thread


class CodexHistory(History):
    dialect = DIALECT
    file_names = (r"rollout-.*\.json",)

    def folders(self) -> list[Path]:
        home = self.dialect.user_folder()
        return [home / "sessions", home / "archived_sessions"]

    def recognise(self, path: Path, head: Iterable[Json]) -> Thread | None:
        for line in head:
            meta = object_of(line, "payload")
            if line.get("type") == "session_meta" and (own := text_of(meta, "id")):
                return _thread(own, meta)
            # Until September 2025 the first line was bare, and at first the file was one object.
            meta = object_of(line, "session") or line
            is_bare = "type" not in meta and meta.keys() >= {"timestamp", "instructions"}
            if is_bare and (own := text_of(meta, "id")):
                return _thread(own, meta)
            if line.get("type") == "response_item":  # the first line is lost
                own = "-".join(path.name.partition(".")[0].split("-")[-5:])
                return Thread(own) if path.name.startswith("rollout-") else None
        return None

    def beside(self, path: Path, session: str) -> Iterable[Path]:
        return path.parent.glob("rollout-*.jsonl*")

    def reader(self, path: Path, thread: Thread) -> Reader:
        is_only_copy = thread.forked_from is not None and not thread.has_source
        return Transcript(is_subagent=thread.agent_id is not None, keeps_replay=is_only_copy)


def _thread(own: str, meta: Json) -> Thread:
    source = object_of(meta, "source")
    spawn = object_of(object_of(source, "subagent"), "thread_spawn")
    parent = text_of(meta, "parent_thread_id") or text_of(spawn, "parent_thread_id")
    git = object_of(meta, "git")
    facts = {"repo": text_of(git, "repository_url"), "commit": text_of(git, "commit_hash")}
    thread = Thread(own, cwd=text_of(meta, "cwd"), facts=facts)
    if parent or "subagent" in source:  # an older review does not name the session that it is for
        root = text_of(meta, "session_id")
        thread.session = root if root not in (None, own) else parent or own
        thread.agent_id = own
        thread.agent_type = (
            text_of(spawn, "agent_role")
            or text_of(source, "subagent")
            or text_of(object_of(source, "subagent"), "other")
        )
    else:
        thread.forked_from = text_of(meta, "forked_from_id")
    return thread


HISTORY = CodexHistory()
