"""Pictures of results. matplotlib loads only when one is drawn."""

import io
from pathlib import Path
from typing import Any

from bonspiel.agents.output_files import check_writable, write_file
from bonspiel.envs.core import unknown

_KINDS = (".png", ".svg", ".pdf")


def check_plot_file(file: Path) -> None:
    check_writable(file)
    if file.suffix.lower() not in _KINDS:
        raise unknown("kind of plot", file.suffix, _KINDS)


def save_figure(figure: Any, file: Path, dpi: int) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=file.suffix[1:].lower(), dpi=dpi)
    write_file(file, picture.getvalue())
