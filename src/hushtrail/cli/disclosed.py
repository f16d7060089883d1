"""What `verify` prints of a disclosure."""

from hushtrail.cli.output import say
from hushtrail.evidence.events import AnyEvent, ModelExchange, ToolCall
from hushtrail.reports.readable import Section, arguments, readable
from hushtrail.reports.values import counted, joined, short_id, words
from hushtrail.verify.disclosure import Checked


def print_disclosed(checked: list[Checked]) -> None:
    for item, event in checked:
        assert event
        data = event.data
        call = (data.tool, data.file_path, item.field) if isinstance(data, ToolCall) else ()
        say(
            joined(short_id(item.run_id), f"#{item.run_seq}", item.type, *map(words, call), by="  ")
        )
        for section in _sections(event, item.field, item.content):
            for line in section.text.split("\n"):
                say(f"  ┆ {line.expandtabs(4)}")
    say(f"The bundle commits to {counted(len(checked), 'disclosed text')}. Its owner chose which.")


def _sections(event: AnyEvent, field: str, content: object) -> list[Section]:
    data = event.data
    if isinstance(data, ModelExchange) and field != "content":
        content = {field: content}
    elif isinstance(data, ToolCall) and field == "edits":
        return arguments({field: content})
    return readable(data, content)
