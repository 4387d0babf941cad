"""The page as one document, whose policy lets nothing run or load but its own script and style."""

import base64
import hashlib
import html
from importlib.resources import files
from string import Template

import msgspec

# One scope, in this order. They are joined so that a report is a single file.
_SCRIPTS = ("dom", "rules", "table", "changes", "scatter", "graph", "cart", "views")


class Page:
    def __init__(self, title: str, live: bool = True) -> None:
        self._title = title
        self._style = _read("page.css")
        self._script = "\n".join(_read(f"{name}.js") for name in (*_SCRIPTS, "live" if live else "report"))
        self.policy = (
            f"default-src 'none'; script-src {_digest(self._script)}; style-src {_digest(self._style)}; "
            "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
        ) + ("; connect-src 'self'" if live else "")

    def html(self, data: object = None) -> str:
        # With no `<` in it, no item's name can end the element that holds the data.
        embedded = msgspec.json.encode(data).decode().replace("<", "\\u003c")
        return Template(_read("page.html")).substitute(
            title=html.escape(self._title),
            policy=self.policy,
            style=self._style,
            script=self._script,
            data=embedded,
        )


def _read(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
