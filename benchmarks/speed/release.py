"""CPU seconds of whole builds, beside another checkout in one run, with one job and one BLAS thread. Not on Windows.

python benchmarks/speed/release.py OTHER_CHECKOUT [STUDY.toml]

STUDY.toml is built with its PDFs. Run `python -m compileall fairness` in both checkouts first, as an installation does.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import write_study
from designs import Design, print_heading, print_row

CHECKOUT = Path(__file__).resolve().parents[2]
SMALL, LONG = Design((8,) * 4, 5, 1000, seed=5), Design((240,), seed=5)


def measure_process(command, checkout=CHECKOUT):
    """Return the CPU seconds and peak MB of Python with the arguments `command`, importing from `checkout`."""
    environment = os.environ | {"PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.Popen([sys.executable, *command], cwd=checkout, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def compare_builds(name, study, formats, other, run_count):
    """Print the median times of `run_count` alternating builds of `study` in `formats`, by `other` and by this one."""

    def measure_build(checkout):
        with TemporaryDirectory() as output:
            options = ["--out", f"{output}/report", "--format", formats, "--jobs", "1"]
            return measure_process(["-m", "fairness", "build", study, *options], checkout)[0]

    runs = [(measure_build(other), measure_build(CHECKOUT)) for _ in range(run_count)]
    other_seconds, seconds = map(statistics.median, zip(*runs, strict=True))
    print_row(name, other_seconds, seconds, other_seconds / seconds)


if __name__ == "__main__":
    other, *studies = (Path(argument).resolve() for argument in sys.argv[1:])
    print_heading("Build", "Other", "This", "Ratio")
    with TemporaryDirectory() as temporary:
        compare_builds(SMALL, write_study(SMALL, Path(temporary)), "csv", other, 7)
        study = write_study(LONG, Path(temporary))
        study.write_text('analyses = ["dif", "dtf"]\n' + study.read_text())
        compare_builds(LONG, study, "csv", other, 2)
    for study in studies:
        compare_builds(study.parent.name, study, "pdf,csv", other, 3)
