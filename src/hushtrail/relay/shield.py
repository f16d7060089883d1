"""The shield's part in a session's hooks: replace results, stop prompts, and guard markers."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from hushtrail.agents.dialect import Dialect, HookEvent, Json, text_of
from hushtrail.agents.recent import Recent
from hushtrail.agents.shield import Given, Shield
from hushtrail.protocol import requests
from hushtrail.protocol.plain import parse_json, plain
from hushtrail.protocol.steps import (
    TRANSCRIPT_SOURCE,
    AnyStep,
    Complete,
    Decide,
    End,
    Message,
    Observe,
    Prompt,
    ToolUse,
    Withheld,
)
from hushtrail.relay import restoration
from hushtrail.relay.hook import Hook, HookGone, SignerCall, is_too_large
from hushtrail.scrub import markers, mentions_dotenv
from hushtrail.tools import kind_of
from hushtrail.transport import link

_TAG = markers.TAG.encode()
_MAX_OFFERS, _MAX_RUNNING = 64, 16
_MAX_DOTENV_FILES, _MAX_DOTENV_BYTES = 4, 64 * 1024
_DOTENV_PATH = re.compile(r"(?<![\w./~$-])[\w./~-]{0,200}\.env[\w.-]{0,40}")
_NOT_REPLACED = (
    "Hushtrail cannot replace this result, so the model is given a secret. "
    "`hushtrail exposure` says which to rotate."
)
_TOO_LARGE = f"[{markers.TAG}{markers.NOTHING} this result, which is over 64 MiB]"


class _Offer(NamedTuple):
    """A replacement that the agent is not yet known to have taken."""

    step: Withheld
    written: list[str]


class SessionShield:
    def __init__(self, dialect: Dialect, opened: requests.Opened) -> None:
        self._dialect = dialect
        self._run_id = opened.run_id
        self._is_on = opened.shield
        self._is_policy_broken = bool(opened.policy_error)
        self._offers: list[_Offer] = []
        self._stopped_prompt: Withheld | None = None
        self._hidden: Recent[None] = Recent()  # the secrets that have been replaced
        self._evidence: Recent[None] = Recent()
        self._running: Recent[ToolUse] = Recent(_MAX_RUNNING)  # commands

    async def before(self, hook: Hook, call: SignerCall, hook_event: HookEvent) -> Json:
        """The shield's part of the output, as far as it must be known before the report."""
        self.tell(hook, hook_event)
        if _ends_run(hook_event):
            return await self._reply(hook, call, hook_event)
        return await self._guard(hook, call, hook_event)

    async def after(self, hook: Hook, call: SignerCall, hook_event: HookEvent) -> Json:
        """The rest waits for the report, with which the signer learns the transcript's secrets."""
        return {} if _ends_run(hook_event) else await self._reply(hook, call, hook_event)

    def tell(self, hook: Hook, hook_event: HookEvent) -> None:
        """Have the hook note whether the shield is on, for when no signer can say."""
        shield = self._dialect.shield
        trap = shield.trap if shield and self._is_on else None
        if trap and hook_event.event == trap.event:
            where = hook_event.session or "", hook_event.cwd or hook.cwd
            hook.note_shield(True, trap.variable, trap.output_file, *where)
        elif hook.is_shielded != self._is_on and not self._is_policy_broken:
            hook.note_shield(self._is_on)

    async def _guard(self, hook: Hook, call: SignerCall, hook_event: HookEvent) -> Json:
        """Before a call is decided on: the output that restores its markers, or else mark it.

        This is done with the shield off too, since the model may have markers from before.
        """
        step = hook_event.steps[0] if hook_event.steps else None
        if not isinstance(step, Decide) or _TAG not in hook.payload:
            return {}
        if not restoration.could_write_marker(step.call):
            return {}
        if shield := self._dialect.shield:
            cwd, own = hook_event.cwd or hook.cwd, shield.arguments(hook_event.payload)
            with suppress(HookGone):
                args = await restoration.restored(hook, call, self._run_id, cwd, step.call, own)
                if args is not None and args == own:
                    return {}
                if args is not None and (output := shield.with_arguments(args)):
                    return output
        step.misplaces_marker = True
        return {}

    async def _reply(self, hook: Hook, call: SignerCall, hook_event: HookEvent) -> Json:
        """The output that keeps this event's secrets from the model, if it has any."""
        shield = self._dialect.shield
        if not (self._is_on and shield):
            return {}
        if is_too_large(hook) and hook_event.event == shield.result_event:
            return shield.replacement(_TOO_LARGE, None)
        if hook_event.event == link.FAILED_OUTPUT:
            return await self._failed_output(hook, call, hook_event)
        for step in hook_event.steps:
            if isinstance(step, Decide) and kind_of(step.call.tool, step.call.kind) == "shell":
                self._running[step.call.call_id] = step.call
            elif isinstance(step, Prompt):
                return await self._prompt(shield, call, step)
            elif isinstance(step, Complete):
                self._running.pop(step.call_id, None)
                if not step.second_hand:
                    return await self._result(shield, hook, call, hook_event, step)
        return {}

    async def _prompt(self, shield: Shield, call: SignerCall, step: Prompt) -> Json:
        passage = requests.Passage(plain(step.text, set()))
        [shielded] = await call(requests.Withhold(self._run_id, [passage]))
        if not shielded.written:
            return {}
        self._stopped_prompt = Withheld("prompt", [each for each, _ in shielded.written])
        return shield.prompt_stop(markers.PROMPT_STOPPED)

    async def _result(
        self, shield: Shield, hook: Hook, call: SignerCall, hook_event: HookEvent, step: Complete
    ) -> Json:
        can_replace = hook_event.event == shield.result_event
        value = shield.result(hook_event.payload) if can_replace else step.result
        calls, failed = [step.call] if step.call else [], step.outcome not in ("ok", "done")
        shielded = await self._shielded(hook, call, hook_event, value, calls, failed)
        if not shielded.written:
            return {}
        if not can_replace:
            return dict(json.loads(self._dialect.notice(_NOT_REPLACED)))
        self._offer(shielded, step.call_id, step.agent_id)
        return shield.replacement(shielded.value, step.exit_code)

    async def _failed_output(self, hook: Hook, call: SignerCall, hook_event: HookEvent) -> Json:
        """The shell that sends this does not know its call's id, so it may be any running one."""
        calls, output = (
            list(reversed(self._running.values())),
            text_of(hook_event.payload, "output"),
        )
        shielded = await self._shielded(hook, call, hook_event, output, calls, True)
        if not shielded.written:
            return {}
        self._offer(shielded, None, None)
        return {"output": shielded.value}

    async def _shielded(
        self,
        hook: Hook,
        call: SignerCall,
        hook_event: HookEvent,
        value: Any,
        calls: list[ToolUse],
        failed: bool,
    ) -> requests.Shielded:
        """A command can print a .env file's values bare, so the signer is shown the file too."""
        files = []
        with suppress(HookGone):
            for path in list(dict.fromkeys(_dotenv_paths(calls)))[:_MAX_DOTENV_FILES]:
                cwd = hook_event.cwd or hook.cwd
                files.append(await restoration.read_text(hook, cwd, path, _MAX_DOTENV_BYTES))
        uses = tuple(ToolUse("", plain(use.tool, set()), plain(use.args, set())) for use in calls)
        passage = requests.Passage(plain(value, set()), uses, failed)
        return (await call(requests.Withhold(self._run_id, [passage], files)))[0]

    def _offer(self, shielded: requests.Shielded, call_id: str | None, agent: str | None) -> None:
        ids, written = zip(*shielded.written, strict=True)
        self._hidden.update(dict.fromkeys(form for text in written for form in _forms(text)))
        step = Withheld("result", list(ids), call_id, agent_id=agent)
        self._offers = [*self._offers[1 - _MAX_OFFERS :], _Offer(step, list(written))]

    def confirmed(
        self, steps: list[AnyStep], lines: list[str], hook_event: HookEvent | None
    ) -> list[AnyStep]:
        """What these steps, transcript lines and this event show to have been withheld."""
        found: list[AnyStep] = []
        if self._stopped_prompt:  # it was stopped if the model did nothing before the next one
            ending = Message | Decide | Prompt | End
            if first := next((step for step in steps if isinstance(step, ending)), None):
                found += [self._stopped_prompt] if isinstance(first, Prompt | End) else []
                self._stopped_prompt = None
        if self._hidden and (shield := self._dialect.shield):
            if not self._offers:
                lines = [text for text in lines if self._has_hidden(text)]
            given = [each for line in _objects(lines) for each in shield.given_in_line(line)]
            given += shield.given_in_payload(hook_event.payload) if hook_event else ()
            for each in given:
                if each.key not in self._evidence:
                    self._evidence[each.key] = None
                    found += self._settled_by(each)
                    if any(map(self._has_hidden, markers.strings_in(each.value))):
                        # It got there by a way that no hook sees, so it is withheld no longer.
                        found.append(Observe(each.value, TRANSCRIPT_SOURCE, trusted=True))
        return found

    def _has_hidden(self, text: str) -> bool:
        return any(form in text for form in self._hidden)

    def _settled_by(self, given: Given) -> Iterator[Withheld]:
        text, ids = "\n".join(markers.strings_in(given.value)), markers.ids_in(given.value)
        for offer in list(self._offers):
            step = offer.step
            has_secret = any(form in text for each in offer.written for form in _forms(each))
            if given.call_id and step.call_id:
                is_its_own = given.call_id == step.call_id
            else:
                is_its_own = has_secret or not ids.isdisjoint(step.marker_ids)
            if is_its_own:
                self._offers.remove(offer)
                step.call_id = step.call_id or given.call_id
                yield from () if has_secret else (step,)
                ids -= set(step.marker_ids)  # one marker speaks for one result


def merged(output: str, addition: Json) -> str:
    """A hook's output with the shield's part in it. A question for the person stays one."""
    if not addition:
        return output
    reply = json.loads(output or "{}")
    for key, value in addition.items():
        reply[key] = value | reply.get(key, {}) if isinstance(value, dict) else value
    return json.dumps(reply)


def _forms(secret: str) -> set[str]:
    return {secret, json.dumps(secret)[1:-1]}


def _ends_run(hook_event: HookEvent) -> bool:
    return bool(hook_event.steps) and isinstance(hook_event.steps[-1], End)


def _dotenv_paths(calls: Iterable[ToolUse]) -> Iterator[str]:
    for args in (use.args for use in calls if isinstance(use.args, dict)):
        if ".env" in (command := text_of(args, "command") or ""):
            folder = text_of(args, "workdir")
            for path in filter(mentions_dotenv, _DOTENV_PATH.findall(command)):
                yield f"{folder}/{path}" if folder and path[0] not in "/~" else path


def _objects(texts: list[str]) -> Iterator[Json]:
    for line in (line for text in texts for line in text.split("\n") if line):
        with suppress(ValueError):
            if isinstance(value := parse_json(line.encode()), dict):
                yield value
