"""Long runs: interruptions, workers, and a real Dask cluster on this machine."""

import gc
import json
import socket
import subprocess
import sys
import time
import tracemalloc
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

from fairness.execution import workers
from fairness.execution.workers import Workers
from fairness.results.record import PROGRAM, get_installed_versions
from fairness.simulation.anchors import AnchorStudy, build_anchor_table
from fairness.simulation.design import Design
from fairness.simulation.runs import Run
from tests.support import run_command

STUDY = AnchorStudy(Design((200, 400), (5, 7), most_dif=0.0), 1, ("aoaa nonsig_max_a 20%", "aata nonsig_max_a 20%"))
OPTIONS = ("--people", 200, 400, "--items", 5, 7, "--most-dif", 0, "--method", "nonsig_max_a 20%")
REPLICATIONS = 50
ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def run_simulation(output_directory, *options, replications=REPLICATIONS):
    return run_command(
        "simulate", "anchors", *OPTIONS, "--replications", replications, "--out", output_directory, *options
    )


def read_replications(output_directory):
    return (output_directory / "replications.csv").read_bytes()


@pytest.fixture(scope="module")
def complete_csv(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("complete")
    assert run_simulation(output_directory, "--jobs", 1) == 0
    return read_replications(output_directory)


def take_replications(complete_csv, replications):
    return b"".join(complete_csv.splitlines(keepends=True)[: 1 + 2 * replications])


def test_two_workers_give_the_same_file(complete_csv, tmp_path):
    assert run_simulation(tmp_path, "--jobs", 2) == 0
    assert read_replications(tmp_path) == complete_csv


def test_a_run_resumes_after_truncation_at_any_offset(complete_csv, tmp_path):
    expected = take_replications(complete_csv, 3)
    assert run_simulation(tmp_path, "--jobs", 1, replications=1) == 0
    for length in (0, 10, len(take_replications(complete_csv, 1)), expected.index(b"2,aata"), len(expected) - 1):
        (tmp_path / "replications.csv").write_bytes(expected[:length])
        assert run_simulation(tmp_path, "--jobs", 1, replications=3) == 0
        assert read_replications(tmp_path) == expected


def test_finished_replications_are_neither_repeated_nor_lost(complete_csv, tmp_path):
    assert run_simulation(tmp_path, "--jobs", 1, replications=2) == 0
    fractions = []
    Run(STUDY, 4, tmp_path).run_remaining(Workers(1), fractions.append)
    assert fractions == [0.5, 0.75, 1.0]
    assert run_simulation(tmp_path, "--jobs", 1, replications=1) == 0
    assert read_replications(tmp_path) == take_replications(complete_csv, 4)


def test_a_directory_with_other_contents_is_unchanged(tmp_path, capsys):
    assert run_simulation(tmp_path / "run", "--jobs", 1, replications=1) == 0
    assert run_simulation(tmp_path / "run", "--seed", 2) == run_simulation(tmp_path) == 2
    message = capsys.readouterr().err
    assert "other settings" in message and "no simulation" in message
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_run_of_another_version_is_not_continued(tmp_path, capsys):
    assert run_simulation(tmp_path, "--jobs", 1, replications=1) == 0
    settings = tmp_path / "simulation.json"
    settings.write_text(settings.read_text().replace(get_installed_versions()[PROGRAM], "0.0.0", 1))
    assert run_simulation(tmp_path, "--jobs", 1, replications=2) == 2
    assert "another version" in capsys.readouterr().err


def test_replications_written_twice_are_not_counted_twice(tmp_path, capsys):
    assert run_simulation(tmp_path, "--jobs", 1, replications=1) == 0
    (tmp_path / "replications.csv").write_bytes(
        read_replications(tmp_path) + read_replications(tmp_path).split(b"\n", 1)[1]
    )
    assert run_simulation(tmp_path, "--jobs", 1, replications=2) == 2
    assert "line 4: replication 2" in capsys.readouterr().err


@pytest.mark.parametrize("options", [("--items", 9, 5), ("--ratio", "nan"), ("--method", "best"), ("--people", 0, 9)])
def test_bad_options_are_named(options, tmp_path, capsys):
    assert run_simulation(tmp_path, *options) == 2
    assert options[0] in capsys.readouterr().err and not any(tmp_path.iterdir())


@dataclass(frozen=True)
class InstantStudy:
    methods = tuple(f"method {k}" for k in range(5))
    columns = AnchorStudy.columns

    def run_replication(self, replication):
        return [{"power": 1 / replication} for _ in self.methods]


def test_memory_does_not_grow_with_the_replications(tmp_path):
    def measure_peaks(replications):
        """Return the peak bytes of the run and of its summary."""
        simulation = Run(InstantStudy(), replications, tmp_path / str(replications))
        with ExitStack() as stack:
            tracemalloc.start()
            stack.callback(tracemalloc.stop)
            # threadpoolctl leaves 600 bytes of cyclic garbage per replication, which would count until the next GC.
            simulation.run_remaining(Workers(1), lambda fraction: gc.collect(1))
            run_peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.reset_peak()
            build_anchor_table(simulation)
            return run_peak, tracemalloc.get_traced_memory()[1]

    measure_peaks(1)  # imports and caches on first use would inflate the baseline
    for baseline, peak in zip(measure_peaks(20), measure_peaks(200), strict=True):
        assert peak < baseline + 100_000  # the further rows, if they were kept, would take over 500,000 bytes


@contextmanager
def start_dask(output_directory, *arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), *ON_LOOPBACK]
    with subprocess.Popen(command, cwd=output_directory, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_address(path, scheduler):
    while not path.exists() or not path.read_text().rstrip().endswith("}"):
        assert scheduler.poll() is None
        time.sleep(0.1)
    return json.loads(path.read_text())["address"]


def test_a_cluster_that_loses_a_worker_gives_the_same_file(complete_csv, tmp_path):
    distributed = pytest.importorskip("distributed")
    with start_dask(tmp_path, "scheduler", "--port", 0, "--scheduler-file", "scheduler.json") as scheduler:
        address = wait_for_address(tmp_path / "scheduler.json", scheduler)
        worker = ("worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path)
        with (
            start_dask(tmp_path, *worker) as killed_worker,
            start_dask(tmp_path, *worker),
            distributed.Client(address) as client,
        ):
            client.wait_for_workers(2, timeout=120)
            Run(STUDY, REPLICATIONS, tmp_path / "run").run_remaining(
                Workers(scheduler=address), lambda fraction: killed_worker.kill() if fraction >= 0.2 else None
            )
            assert killed_worker.poll() is not None and len(client.nthreads()) == 1
            assert read_replications(tmp_path / "run") == complete_csv
            assert run_simulation(tmp_path / "command", "--scheduler", address, replications=3) == 0
            assert read_replications(tmp_path / "command") == take_replications(complete_csv, 3)


def test_an_address_without_a_scheduler_is_bad_input(tmp_path, capsys, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        assert run_simulation(tmp_path, "--scheduler", f"127.0.0.1:{bound_socket.getsockname()[1]}") == 2
    assert "No Dask scheduler answers" in capsys.readouterr().err
