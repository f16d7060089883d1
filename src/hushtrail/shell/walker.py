"""Walk a parsed script: its statements, redirections and words."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from hushtrail.shell.actions import Action, Edit
from hushtrail.shell.expander import Expander
from hushtrail.shell.marks import UNKNOWN
from hushtrail.shell.programs.network import note_socket
from hushtrail.shell.runtime import Shell
from hushtrail.shell.syntax import Script

_REDIRECTS = ("file_redirect", "herestring_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]*)")


class _Function:
    def __init__(self, walker: "Walker", body: Node) -> None:
        self._walker, self._body = walker, body
        self._running = False

    def call(self, action: Action) -> str:
        if self._running:
            return UNKNOWN
        self._running = True
        self._walker.shell.set_arguments(action.args)
        output = self._walker.statement(self._body, action.stdin)
        self._running = False
        return output


class Walker:
    """Each method takes what is known of a statement's input, and returns that of its output."""

    def __init__(self, shell: Shell, script: Script) -> None:
        self.shell, self.script = shell, script
        self.expand = Expander(shell, script, self.statement, self.inside)

    def statement(self, node: Node, stdin: str = "", redirects: Sequence[Node] = ()) -> str:
        shell = self.shell
        if shell.too_deep():
            return UNKNOWN
        shell.depth += 1
        outputs = []
        waiting = [(node, redirects)]  # a stack, since a long `&&` list is as deep as it is long
        while waiting:
            node, redirects = waiting.pop()
            kind = node.type
            if kind == "redirected_statement":
                waiting.append(self._redirected(node, redirects))
            elif kind == "list" and redirects:
                # The grammar hangs `a && b > f` on the whole list; the shell, on `b`.
                *first, last = node.named_children
                waiting += [(last, redirects), *((child, ()) for child in reversed(first))]
            elif (output := self._follow(node, kind, stdin, redirects)) is not None:
                outputs.append(output)
            else:
                shell.spend(0, 100)
                waiting += [(child, ()) for child in reversed(node.named_children)]
        shell.depth -= 1
        output = "".join(outputs)
        shell.spend(0, len(output))
        return output

    def _redirected(self, node: Node, outer: Sequence[Node]) -> tuple[Node, Sequence[Node]]:
        body, *redirects = node.named_children
        if body.type in _REDIRECTS:
            return body, [*redirects, *outer]
        return body, [*(child for child in redirects if child.type != "comment"), *outer]

    def _follow(self, node: Node, kind: str, stdin: str, redirects: Sequence[Node]) -> str | None:
        """Return None for a node that only holds others."""
        if kind in ("command", "declaration_command", "unset_command"):
            return self._command(node.children, stdin, redirects)
        if kind == "pipeline":
            *first, last = [child for child in node.named_children if child.type != "comment"]
            for child in first:
                stdin = self.statement(child, stdin)
            return self.statement(last, stdin, redirects)
        if kind in _REDIRECTS:
            return self._command([node], stdin, redirects)
        if redirects:
            action = Action(self.shell.world)
            stdin, targets, _ = self._open(action, redirects, stdin)
            return self._deliver(action, targets, self.statement(node, stdin))
        if kind == "subshell" or kind in _SUBSTITUTIONS:
            output = self.inside(node, stdin)
            return output if kind == "subshell" else ""
        if kind == "variable_assignment":
            return self._assign(node)
        if kind == "for_statement":
            return self._loop(node, stdin)
        return self._define(node) if kind == "function_definition" else None

    def inside(self, node: Node, stdin: str = "") -> str:
        with self.shell.subshell():
            return "".join([self.statement(child, stdin) for child in node.named_children])

    def _assign(self, node: Node) -> str:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if name is not None:
            text = self.expand.value(value) if value else ""
            if self.script.text.startswith("+=", name.end_byte):
                text = self.shell.world.variables.get(self.script.of(name), UNKNOWN) + text
            self.shell.assign(self.script.of(name), text)
        return ""

    def _loop(self, node: Node, stdin: str) -> str | None:
        name, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        if name is None or body is None:
            return None
        values = self.expand.words(node.children_by_field_name("value")) or [UNKNOWN]
        outputs = []
        for value in dict.fromkeys(values):
            self.shell.assign(self.script.of(name), value)
            outputs.append(self.statement(body, stdin))
        return "".join(outputs)

    def _define(self, node: Node) -> str | None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None or body is None:
            return None
        called = self.script.of(name)
        packed = "".join(self.script.of(body).split())
        self.shell.spend(0, 10 * len(packed))
        if f"{called}|{called}" in packed or f"{called}&{called}" in packed:
            Action(self.shell.world, called).facts.add("fork_bomb")
        self.inside(body)  # it may be called in a way that cannot be seen
        self.shell.functions[called] = _Function(self, body).call
        return ""

    def _command(self, children: Sequence[Node], stdin: str, outer: Sequence[Node]) -> str:
        nodes, redirects, settings = [], [], []
        for child in children:
            kind = child.type
            if kind == "variable_assignment":
                settings.append(child)
            elif kind in _REDIRECTS:
                redirects.append(child)
            elif kind != "comment":
                nodes.append(child)
        # In `A=1 echo $A`, the word is expanded before the assignment.
        words = self.expand.words(nodes)
        for setting in settings:
            self._assign(setting)
        if settings and words[:1] in (["export"], ["declare"], ["typeset"]):
            return ""
        if not redirects and not outer:
            return self.shell.run(words, stdin).output or ""
        opened = Action(self.shell.world)
        stdin, targets, more_words = self._open(opened, [*redirects, *outer], stdin)
        action = self.shell.run(words + more_words, stdin)
        action.absorb(opened)
        return self._deliver(action, targets, action.output or "")

    def _open(
        self, action: Action, redirects: Sequence[Node], stdin: str
    ) -> tuple[str, list[tuple[str, str]], list[str]]:
        """Return the input, each output's operator and file, and arguments found among them."""
        targets, arguments = [], []
        for redirect in redirects:
            nodes = [node for node in redirect.named_children if node.type != "file_descriptor"]
            if not nodes:
                continue
            operator = self.script.text[redirect.start_byte : nodes[0].start_byte].strip()
            target, *rest = self.expand.words(nodes) or [""]
            if redirect.type == "herestring_redirect":
                stdin = " ".join([target, *rest]) + "\n"
                continue
            arguments += rest
            if _SOCKET.match(target):
                stdin = action.download() if "<" in operator else stdin
                targets.append((operator, target))
            elif heredoc := self.script.heredoc_at(target):
                stdin = self.expand.heredoc(heredoc)
            elif ">" not in operator:
                stdin = stdin if operator.endswith("&") else action.read(target)
            elif not (operator.endswith("&") and (target.isdigit() or target == "-")):
                targets.append((operator, target))
        return stdin, targets, arguments

    def _deliver(self, action: Action, targets: Sequence[tuple[str, str]], output: str) -> str:
        """Write the output to its files, and return what is left of it for a pipe."""
        left = output
        for operator, target in targets:
            if socket := _SOCKET.match(target):
                note_socket(action, socket[1], output)
            elif operator[0] in "23456789":
                action.write(target)
            elif target not in ("/dev/stdout", "/dev/stderr"):
                earlier = action.resolved([target]) if operator.endswith(">>") else []
                kept = action.world.files.get(earlier[0], "") if earlier else ""
                self.shell.spend(0, len(kept))
                action.write(target, content=kept + output)
                if earlier:
                    action.edit(target, [Edit("", output)])
                left = ""
        return left
