"""How an agent lets a hook change what its model is given."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

Json = dict[str, Any]

# Codex and Gemini CLI present a replaced result as a failure.
RAN = "The call ran{}. This is its result, with secrets withheld:\n"


class Given(NamedTuple):
    """A result as the agent says that its model has it."""

    value: Any
    key: str  # the same if the agent says so again
    call_id: str | None = None  # if its hooks know the call by the same id


class Trap(NamedTuple):
    """A way to pass a failed command's output through us, where no hook can replace it."""

    event: str  # whose hook is told of a script that the agent's shell reads before each command
    variable: str  # that names the script
    output_file: str  # a pattern for the file in which the agent collects a command's output


class Shield(ABC):
    gaps: str  # what still reaches the model, for `doctor`
    result_event: str
    result_key = "tool_response"
    keeps_shape = False  # whether a replacement must have the result's own shape
    trap: Trap | None = None

    def result(self, payload: Json) -> Any:
        return payload.get(self.result_key)

    @abstractmethod
    def replacement(self, result: Any, exit_code: int | None) -> Json:
        """The output that has the model get this result instead."""

    def arguments(self, payload: Json) -> Any:
        return payload.get("tool_input")

    @abstractmethod
    def with_arguments(self, args: Any) -> Json | None:
        """The output that has the call run with these arguments, and approves nothing.

        None if the agent would show them to its model.
        """

    @abstractmethod
    def prompt_stop(self, message: str) -> Json:
        """The output that keeps a prompt from being sent, and tells the person why."""

    def given_in_payload(self, payload: Json) -> Iterable[Given]:
        return ()

    def given_in_line(self, line: Json) -> Iterable[Given]:
        """From a line of its transcript."""
        return ()
