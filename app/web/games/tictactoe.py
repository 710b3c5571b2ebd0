from pathlib import Path

from bonspiel.web.profile import PageProfile


class TicTacToePage(PageProfile):
    script = Path(__file__).with_suffix(".js")
