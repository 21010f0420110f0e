"""Sets the project up in .venv, with nothing but Python, and then builds the sample chapter or runs the tests.

python scripts/run.py sample
python scripts/run.py test [pytest's options]
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

MIN_PYTHON = (3, 15)  # this script must parse on older versions, to report them
ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"
TASKS = {
    "sample": (".", ["fairness", "build", "sample_data/study.toml"]),
    "test": (".[dev]", ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]),
}
# Package managers that can install Pango non-interactively.
PANGO_COMMANDS = {
    "apt-get": ["apt-get update -qq", "apt-get install -y -qq libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"],
    "dnf": ["dnf install -y pango"],
    "apk": ["apk add pango"],
    "brew": ["brew install pango"],
}


def run_python(*arguments: str, quiet: bool = False) -> int:
    """Run the environment's Python with `arguments` and return its exit status. `quiet` hides its output."""
    return subprocess.run([PYTHON, *arguments], cwd=ROOT, capture_output=quiet).returncode


def install_package(requirement: str) -> None:
    """Create the environment if it is missing, and install `requirement` into it."""
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    print(f"Installing into {ENVIRONMENT}", flush=True)
    if status := run_python(
        "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", requirement
    ):
        sys.exit(status)


def has_pango() -> bool:
    """Return True if WeasyPrint can load Pango."""
    return run_python("-c", "import weasyprint", quiet=True) == 0


def install_pango() -> None:
    """Install Pango where that needs no password, and otherwise print the command that installs it."""
    manager = next(filter(shutil.which, PANGO_COMMANDS), None)
    if manager and (manager == "brew" or os.geteuid() == 0):
        for command in PANGO_COMMANDS[manager]:
            subprocess.run(command.split())
    if not has_pango():
        print("PDFs need the Pango library. To install it:", flush=True)
        run_python("-c", "from fairness.report.formats.pdf import get_install_command as get; print(get())")


if __name__ == "__main__":
    if sys.version_info < MIN_PYTHON:
        required, actual = ("{}.{}".format(*version) for version in (MIN_PYTHON, sys.version_info))
        sys.exit(f"This project needs Python {required} or later, but {sys.executable} is Python {actual}.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, command = TASKS[sys.argv[1]]
    install_package(requirement)
    if not has_pango():
        install_pango()
    sys.exit(run_python("-m", *command, *sys.argv[2:]))
