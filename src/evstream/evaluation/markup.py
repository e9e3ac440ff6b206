"""HTML in which text stays text: only what `tag` has made is taken for markup."""

from collections.abc import Iterable
from html import escape


class Markup(str):
    pass


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An attribute's underscores become hyphens, and a trailing one is dropped."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items()
    )
    inside = "".join(
        child if isinstance(child, Markup) else escape(str(child)) for child in children if child is not None
    )
    return Markup(f"<{name}{written}>" if name in ("img", "meta") else f"<{name}{written}>{inside}</{name}>")


def table(headings: Iterable[object], rows: Iterable[Iterable[object]], **attributes: object) -> Markup:
    def cell(value: object) -> Markup:
        return (
            value
            if isinstance(value, Markup) and value.startswith("<td")
            else tag("td", "-" if value is None else value)
        )

    head = tag("tr", *(tag("th", heading) for heading in headings))
    return tag("div", tag("table", head, *(tag("tr", *map(cell, row)) for row in rows), **attributes), class_="scroll")
