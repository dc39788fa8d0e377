"""The pieces of a report's page. Users' text in them stays text."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from bnkit.tables.display import Section, as_html


def item(number: int | str, title: str, *sections: Section, author: str = "") -> str:
    """One item of the guideline: its text and tables, and what its author must add."""
    return f"<h3>{number}. {title}</h3>\n{tables(sections)}" + (
        for_author(author) if author else ""
    )


def for_author(text: str) -> str:
    return f'<p class="gap"><span class="author">For the author</span> {escape(text)}</p>'


def subheading(text: str) -> str:
    return f"<h4>{escape(text)}</h4>"


def tables(sections: Iterable[Section]) -> str:
    return as_html(section for section in sections if section)


def doubts(texts: Iterable[str]) -> str:
    return "".join(f'<p class="doubt">{escape(text)}</p>' for text in texts)


def figure(caption: str, panels: list[str]) -> str:
    """Panels side by side, as many to a line as fit at their own size."""
    parts = f"<figcaption>{escape(caption)}</figcaption>{''.join(panels)}"
    return f"<figure>{parts}</figure>" * bool(panels)
