"""Install from a built wheel or a local git URL, outside the checkout, and use it as a newcomer would.

    python tests/check_install.py wheel|git

The new environment borrows this one's libraries, except the three that it takes at their oldest declared versions.
"""

import re
import shutil
import site
import subprocess
import sys
import tempfile
import tomllib
import urllib.request
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLDEST = [
    needed.replace(">=", "==")
    for needed in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    if re.match("gymnasium|pettingzoo|sb3-contrib", needed)
]
USE = """
import sys, gymnasium, bonspiel
from bonspiel.testing import check_game
assert bonspiel.__file__.startswith(sys.prefix) and gymnasium.__file__.startswith(sys.prefix)
check_game("tictactoe")
envs = gymnasium.make_vec("bonspiel/TicTacToe-v0", 4)
envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
bonspiel.recipes.train("tictactoe", "ppo", preset="smoke", yardsticks=("random",), out="run")
for game in ("tictactoe", "reversi", "gomoku", "duel", "curling:ends=2"):
    assert bonspiel.arena.match(game, "pretrained:sims=0", "random", games=10).score >= 0.7, game
"""


def run(*command, **options):
    return subprocess.run([str(part) for part in command], check=True, **options)


def main(source):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        builder = venv.EnvBuilder(with_pip=False)
        builder.create(folder / "venv")
        python = builder.ensure_directories(folder / "venv").env_exe
        packages = next((folder / "venv").rglob("site-packages"))
        if source == "wheel":
            files = run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT, capture_output=True, text=True).stdout
            for name in files.splitlines():  # a copy, since a build leaves files behind
                (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, folder / "source" / name)
            run(
                sys.executable,
                "-m",
                "build",
                "--no-isolation",
                "--outdir",
                folder,
                folder / "source",
                capture_output=True,
            )
        target = next(folder.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
        run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-deps", target, *OLDEST)
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

        # Not even root can write to a __pycache__ that is a file.
        for package in (packages / "bonspiel").rglob("__init__.py"):
            shutil.rmtree(package.parent / "__pycache__", ignore_errors=True)
            (package.parent / "__pycache__").touch()
        before = sorted((packages / "bonspiel").rglob("*"))
        run(python, "-c", USE, cwd=folder)
        with subprocess.Popen(
            [python, "-m", "bonspiel", "play", "run", "--port", "0", "--no-browser"],
            cwd=folder,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                address = server.stdout.readline().split()[-1]
                for path, expected in (("", b"<title>Bonspiel"), ("games/duel.js", b"import"), ("api/games", b"duel")):
                    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address + path) as answer:
                        assert expected in answer.read(), path
            finally:
                server.kill()
        assert sorted((packages / "bonspiel").rglob("*")) == before
    print(f"The install from {source} works, read-only and with {', '.join(OLDEST)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
