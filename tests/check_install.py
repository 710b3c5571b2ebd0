"""Install the built wheel with the lowest declared version of every dependency, and use it as a newcomer would.

    python tests/check_install.py [PYTHON]

The new environment is made by PYTHON, which by default is this one. The lowest versions have wheels for Python 3.11.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
USE = ROOT / "tests" / "use_install.py"
EXTRAS = ("minari", "onnx", "ray")


def run(*command, **options):
    return subprocess.run([str(part) for part in command], check=True, **options)


def lowest_versions():
    """What pyproject.toml declares for building and for users, as lines of a constraints file."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())
    requirements = declared["build-system"]["requires"] + declared["project"]["dependencies"]
    for extra in EXTRAS:
        requirements += declared["project"]["optional-dependencies"][extra]
    for requirement in requirements:
        found = re.fullmatch(r"(?P<name>[\w.-]+)(\[.+\])?>=(?P<version>[\d.]+)(,<[\d.]+)?", requirement)
        if not found:
            raise SystemExit(f"pyproject.toml must give {requirement} as NAME>=VERSION")
        yield f"{found['name']}=={found['version']}"


def build_wheel(folder, constraints):
    source = folder / "source"  # a copy, since a build leaves files behind
    listing = run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT, stdout=subprocess.PIPE, text=True)
    for name in listing.stdout.splitlines():
        if (ROOT / name).exists():  # git lists a deleted file until the deletion is staged
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    flags = ["--quiet", "--quiet", "--dependency-constraints-txt", constraints, "--outdir", folder]
    run(sys.executable, "-m", "build", *flags, source)
    return next(folder.glob("*.whl"))


def install(python, requirement, constraints):
    flags = ["--quiet", "--no-compile", "--only-binary", ":all:", "--constraint", constraints]
    run(sys.executable, "-m", "pip", "--python", python, "install", *flags, requirement)


def use(python, part, folder):
    """It runs outside the checkout, and leaves nothing in the user's caches."""
    work = folder / part
    work.mkdir()
    environment = os.environ | {
        "XDG_CACHE_HOME": str(folder / "cache"),
        "MINARI_DATASETS_PATH": str(work),
        "SDL_VIDEODRIVER": "dummy",
    }
    run(python, "-I", USE, part, cwd=work, env=environment)


def check(base_python, folder):
    constraints = folder / "lowest.txt"
    constraints.write_text("\n".join(lowest_versions()))
    wheel = build_wheel(folder, constraints)
    run(base_python, "-m", "venv", "--without-pip", folder / "venv")
    python = folder / "venv" / "bin" / "python"
    install(python, wheel, constraints)

    # Not even root can write to a __pycache__ that is a file.
    (package,) = folder.glob("venv/lib/*/site-packages/bonspiel")
    for module in package.rglob("*.py"):
        (module.parent / "__pycache__").touch()
    before = sorted(package.rglob("*"))
    use(python, "core", folder)
    assert sorted(package.rglob("*")) == before

    # The extras come second, so that they cannot stand in for a dependency that was left undeclared.
    install(python, f"{wheel}[{','.join(EXTRAS)}]", constraints)
    use(python, "extras", folder)
    version = run(python, "--version", stdout=subprocess.PIPE, text=True).stdout.strip()
    print(f"The wheel works on {version}, read-only and with {', '.join(lowest_versions())}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        check(sys.argv[1] if sys.argv[1:] else sys.executable, Path(temporary))
