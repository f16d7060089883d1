"""Which salt each of a record's commitments has. One salt opens one commitment.

The record's own salt is for its main content. Every other commitment has a salt for its field.
"""

from hushtrail.evidence.events import (
    EventData,
    ModelExchange,
    PolicyDecision,
    RunStart,
    ToolCall,
)
from hushtrail.vault.keyring import NewSalts, RunKeys

MAIN, TRANSCRIPT, ARGUMENTS = "", "transcript.hash", "args_commitment"
REQUEST, RESPONSE = "request.hash", "response.hash"


def of_input(index: int, *, beside_content: bool) -> str:
    return f"inputs[{index}].hash" if index or beside_content else MAIN


def of_tool_use(index: int) -> str:
    return f"tool_uses[{index}].{ARGUMENTS}"


def salt_of(keys: RunKeys | NewSalts, start: RunStart, run_seq: int, field: str) -> bytes | None:
    """In a run from before fields had salts, a record's commitments share one."""
    return keys.salt(run_seq, field if start.field_salts else MAIN)


def fields_apart(data: EventData) -> dict[str, str]:
    """The commitments that the record's own salt does not open, by field."""
    fields = {TRANSCRIPT: data.transcript.hash} if data.transcript else {}
    match data:
        case ToolCall():
            for index, each in enumerate(data.inputs):
                if field := of_input(index, beside_content=data.content is not None):
                    fields[field] = each.hash
        case PolicyDecision(redacted=True):
            fields[ARGUMENTS] = data.args_commitment
        case ModelExchange():
            fields[REQUEST] = data.request.hash
            fields |= {RESPONSE: data.response.hash} if data.content else {}
            fields |= {of_tool_use(n): use.args_commitment for n, use in enumerate(data.tool_uses)}
    return fields
