"""Records as a report reads them, made from a type and its data."""

from hushtrail.evidence.decoder import event_from


def records(events):
    for seq, (kind, data) in enumerate(events):
        time = f"2026-03-01T10:{seq // 60 % 60:02}:{seq % 60:02}.000Z"
        event = {"type": kind, "run_id": "ab" * 16, "run_seq": seq, "time": time, "data": data}
        yield {"seq": seq + 100, "hash": f"{seq + 1:016x}" * 4, "event": event}


def typed(events):
    return (event_from(record["event"]) for record in records(events))
