"""HTML in which text is escaped unless it is marked as HTML already."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files

from pipeline.report.text import Table, inert

_NOTHING_EXTERNAL = "default-src 'none'; style-src 'unsafe-inline'"


class Html(str):
    """Markup. Any other string is text."""


Content = str | None | Iterable["Content"]


def html(*contents: Content) -> Html:
    def spelt(content: Content) -> str:
        if isinstance(content, Html):
            return content
        if isinstance(content, str):
            return escape(inert(content))
        return "".join(map(spelt, content or ()))

    return Html(spelt(contents))


def tag(name: str, *contents: Content, **attributes: str) -> Html:
    """An element. `name` may carry classes, as in `p.note.small`."""
    element, *classes = name.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    opening = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    return Html(f"<{element}{opening}>{html(*contents)}</{element}>")


def section(title: str, *contents: Content) -> Html:
    """Nothing, if there is nothing to put under the title."""
    body = html(*contents)
    return tag("section", tag("h2", title), body) if body else body


def folded(title: str, *contents: Content) -> Html:
    return tag("details", tag("summary", title), *contents)


def note(*sentences: str | None) -> Html:
    text = " ".join(filter(None, sentences))
    return tag("p.of-note", text) if text else Html()


def columns(*cells: Content) -> Html:
    """Side by side where there is room, and one under the other where there is not."""
    filled = [tag("div", body) for cell in cells if (body := html(cell))]
    return tag("div.of-columns", filled) if filled else Html()


def table(content: Table, title: str | None = None) -> Html:
    def row(kind: str, cells: Iterable[str]) -> Html:
        kinds = (f"{kind}.of-label", kind)
        return tag("tr", (tag(kinds[i >= content.labels], cell) for i, cell in enumerate(cells)))

    head = tag("thead", row("th", content.header)) if any(content.header) else None
    body = tag("tbody", (row("td", cells) for cells in content.rows))
    return html(title and tag("h3", title), tag("div.of-table", tag("table", head, body)))


def styled(*contents: Content) -> Html:
    """Contents with their style sheet, every rule of which applies inside this element only."""
    rules = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    # The other classes keep a notebook's MathJax from typesetting names that hold dollar signs.
    return tag("div.orthofit.tex2jax_ignore.mathjax_ignore", tag("style", Html(rules)), *contents)


def document(title: str, body: Html) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_NOTHING_EXTERNAL}">'
        f'{tag("title", title)}</head><body style="margin:0;background:#fff">{body}</body></html>\n'
    )
