"""Results as tables, which a terminal, a report and a notebook each draw in their own way."""

import base64
import html
from collections.abc import Sequence
from typing import NamedTuple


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


def embedded_png(picture: bytes, description: str) -> str:
    return f'<img src="data:image/png;base64,{base64.b64encode(picture).decode()}" alt="{html.escape(description)}">'


def shown_time(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"
