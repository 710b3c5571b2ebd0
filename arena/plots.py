"""Pictures of results. matplotlib loads only when one is drawn."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

from bonspiel.envs.core import unknown
from bonspiel.storage.output_files import check_writable, write_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KINDS = (".png", ".svg", ".pdf")


def check_plot_file(file: Path) -> None:
    check_writable(file)
    if file.suffix.lower() not in _KINDS:
        raise unknown("kind of plot", file.suffix, _KINDS)


def save_figure(figure: "Figure", file: Path, dpi: int) -> None:
    write_file(file, picture_of(figure, file.suffix[1:].lower(), dpi))


def picture_of(figure: "Figure", kind: str, dpi: int) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=dpi)
    return picture.getvalue()


def literal(text: str) -> str:
    """A label that matplotlib neither reads as mathematics nor leaves out of a legend."""
    return re.sub("^_", " _", text.replace("$", r"\$"))
