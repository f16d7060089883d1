"""Join the modules and styles in web/ into one page that may load nothing else."""

import base64
import hashlib
import html
import posixpath
import re
from importlib.resources import files
from typing import NamedTuple

_STYLES = ("base.css", "lists.css", "run.css", "blame.css", "print.css")
# The only two forms that our modules use. A browser loads no module file from disk.
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async )?(?:function\*?|class|const) (\w+))", re.MULTILINE)


class Page(NamedTuple):
    html: bytes
    policy: str  # the content security policy, which the page also carries itself


def live_page() -> Page:
    return _page("live.js", "Hushtrail", connect="'self'")


def report_page(body: str = "") -> Page:
    """The page that verifies a bundle. `body` is markup, and must hold no user's text as it is."""
    return _page("report.js", "Hushtrail report", connect="'none'", body=body)


def _page(entry: str, title: str, connect: str, body: str = "") -> Page:
    style = "\n" + "\n".join(map(_read, _STYLES))
    modules: dict[str, str] = {}
    _link(entry, modules)
    script = "\nconst modules = {};\n" + "".join(modules.values())
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        f"connect-src {connect}; img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    )
    text = _read("page.html").format(
        policy=html.escape(policy, quote=False), title=title, style=style, script=script, body=body
    )
    return Page(text.encode(), policy)


def _link(name: str, modules: dict[str, str]) -> None:
    """Add a module, in a scope of its own, after those that it imports."""

    def bind(found: re.Match[str]) -> str:
        other = posixpath.normpath(posixpath.join(posixpath.dirname(name), found[2]))
        _link(other, modules)
        return f'const {found[1]} = modules["{other}"];'

    if name not in modules:
        source = _IMPORT.sub(bind, _read(name))
        exports = f"return {{ {', '.join(_EXPORT.findall(source))} }};"
        body = _EXPORT.sub("", source)
        modules[name] = f'\nmodules["{name}"] = (() => {{\n{body}{exports}\n}})();\n'


def _read(name: str) -> str:
    return files("hushtrail.viewer").joinpath(f"web/{name}").read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
