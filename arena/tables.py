"""Results as tables, which a terminal, a report and a notebook each draw in their own way."""

import base64
import html
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_STYLE = """body { font: 16px system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% } table { border-collapse: collapse } div { overflow-x: auto }
figure { display: inline-block; width: 20rem; max-width: 100%; margin: 0 1rem 1rem 0; vertical-align: top }
td, th { padding: .25rem 1rem; border-bottom: 1px solid #ddd; text-align: left }"""


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    notes: Sequence[str] = ()

    def html(self) -> str:
        def tagged(tag: str, cells: Sequence[object]) -> str:
            return "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells)

        # Without these classes, a notebook would read the text between two dollar signs as mathematics.
        lines = ['<div class="tex2jax_ignore mathjax_ignore">']
        lines.append(tagged("p", [self.title]) if self.title else "")
        lines.append("<table>")
        lines.append(f"<tr>{tagged('th', self.header)}</tr>")
        lines += [f"<tr>{tagged('td', row)}</tr>" for row in self.rows]
        lines.append("</table>")
        lines.append(tagged("p", self.notes))
        lines.append("</div>")
        return "\n".join(lines)


class Tabular:
    """A result that shows itself in a notebook."""

    def table(self) -> Table:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self.table().html()


def html_page(title: str, parts: Iterable[str]) -> str:
    """`title` is text, and `parts` are HTML."""
    head = '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    return "\n".join([f"{head}<title>{html.escape(title)}</title><style>{_STYLE}</style>", *parts])


def embedded_png(picture: bytes, description: str) -> str:
    return f'<img src="data:image/png;base64,{base64.b64encode(picture).decode()}" alt="{html.escape(description)}">'


def shown_time(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"
