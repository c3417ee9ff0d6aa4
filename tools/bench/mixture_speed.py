"""The speed and the memory of the mixtures. Each ratio is the median of alternating runs."""

import json
import resource
import statistics
import subprocess
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from mixture_support import Array, Bench, make_problem, show
from numpy_moments import Objective

TALK = (8000, 100, 20)
TALL = (200_000, 32, 16)
Timer = Callable[[], float]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def rested(timer: Timer) -> float:
    """After a call, the peer's idle threads spin for a while, and would take Polyad's cores."""
    time.sleep(0.5)
    return timer()


def show_ratio(bench: Bench, measure: str, ours: Timer, theirs: Timer) -> None:
    pairs = [(rested(ours), rested(theirs)) for _ in range(bench.rounds)]
    ratio = statistics.median(b / a for a, b in pairs)
    first, second = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
    show(measure, f"{ratio:.1f}x ({first:.2f} ms against {second:.2f} ms)")


def whole_command(bench: Bench) -> None:
    for noise, spherical in [(0.05, False), (0.2, False), (0.1, True)]:
        rows = make_problem(TALK, noise, bench.seeds[0], spherical).rows
        ours = partial(bench.fit, bench.save(rows), "-k 20 --covariance diag")
        theirs = partial(GaussianMixture(20, covariance_type="diag", n_init=10).fit, rows)
        name = f"whole command, {'spherical' if spherical else 'diagonal'} {noise}"
        show_ratio(bench, name, partial(seconds, ours), partial(seconds, theirs))


def our_iteration(bench: Bench, table: Path, count: int, covariance: str, more: str = "") -> float:
    flags = f"-k {count} --covariance {covariance} --method em --iterations 15 --tolerance 0"
    report = bench.fit(table, f"{flags} {more}")
    return float(report["em_seconds"] / report["em_iterations"])


def their_iteration(model: GaussianMixture, rows: Array) -> float:
    """The difference of two runs leaves out the checks and the last E step."""
    steps = 2 if model.covariance_type == "full" else 6
    short = seconds(lambda: model.set_params(max_iter=1).fit(rows))
    return (seconds(lambda: model.set_params(max_iter=1 + steps).fit(rows)) - short) / steps


def em_iteration(bench: Bench, shape: tuple[int, int, int]) -> None:
    rows = make_problem(shape, 0.1, bench.seeds[0], False).rows
    for covariance in ("diag", "full"):
        model = GaussianMixture(
            shape[2], covariance_type=covariance, tol=0, max_iter=1, warm_start=True
        ).fit(rows[:8000])
        ours = partial(our_iteration, bench, bench.save(rows), shape[2], covariance)
        name = f"EM iteration, {covariance}, {shape[0]} x {shape[1]}, k = {shape[2]}"
        show_ratio(bench, name, ours, partial(their_iteration, model, rows))


def our_objective(bench: Bench, order: int, expected: tuple[float, Array, Array, Array]) -> float:
    command = [str(bench.build / "moment-bench"), str(bench.folder / "point"), str(order)]
    reply = json.loads(subprocess.check_output(command))
    parts = [np.ravel(np.asarray(part)) for part in expected]
    for name, wanted in zip(("value", "weights", "means", "variances"), parts, strict=True):
        if np.linalg.norm(reply[name] - wanted) > 1e-3 * np.linalg.norm(wanted):
            raise RuntimeError(f"order {order}: Polyad and NumPy disagree on {name}")
    return float(reply["ms"]) / 1000


def their_objective(rows: Array, order: int, point: tuple[Array, Array, Array]) -> float:
    """With the block size and the thread count that suit NumPy best."""
    times = []
    for threads in (1, None):
        with threadpool_limits(threads):
            for block in (500, 2000, len(rows)):
                call = partial(Objective(rows, order, 0.5, block), *point)
                times.append(statistics.median(timeit.repeat(call, number=1, repeat=20)))
    return min(times)


def objective(bench: Bench) -> None:
    problem = make_problem(TALK, 0.1, bench.seeds[0], False)
    rows = problem.rows.astype(np.float32)
    point = (problem.weights, 0.8 * problem.means, 0.9 * problem.variances)
    tensors = dict(zip(("weights", "means", "variances"), point, strict=True))
    save_file(tensors | {"rows": rows, "augmentation": np.array([0.5])}, bench.folder / "point")
    for order in (3, 4):
        ours = partial(our_objective, bench, order, Objective(rows, order, 0.5, 2000)(*point))
        theirs = partial(their_objective, rows, order, point)
        show_ratio(bench, f"objective and gradient, order {order}", ours, theirs)


def streaming(bench: Bench) -> None:
    rows = make_problem(TALL, 0.1, bench.seeds[0], False).rows
    for dtype in ("float64", "float32"):
        held = partial(our_iteration, bench, bench.save(rows.astype(dtype)), TALL[2], "diag")
        show_ratio(
            bench, f"time of a streamed iteration, {dtype}", held, partial(held, "--memory 1")
        )


def scaling(bench: Bench) -> None:
    for small, large in [
        (TALK, (80_000, 100, 20)),
        (TALK, (8000, 1000, 20)),
        (TALL, (2_000_000, 32, 16)),
    ]:
        timers = []
        for name, shape in (("small", small), ("large", large)):
            table = bench.save(make_problem(shape, 0.1, bench.seeds[0], False).rows, name)
            timers.append(partial(our_iteration, bench, table, shape[2], "diag"))
        measure = f"iteration, {small[0]} x {small[1]} to {large[0]} x {large[1]}"
        show_ratio(bench, measure, timers[0], timers[1])


def memory(bench: Bench) -> None:
    """The peak of private memory. The table's own pages belong to the file cache."""
    count, part = 10_000_000, make_problem((500_000, 32, 16), 0.02, bench.seeds[0], False).rows
    path = bench.folder / "huge.npy"
    header = {"descr": "<f4", "fortran_order": False, "shape": (count, 32)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(count // len(part)):
            part.astype(np.float32).tofile(file)
    peak, start = 0, time.perf_counter()
    command = bench.fit_command(path, "-k 16 --covariance diag")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            resident, shared = Path(f"/proc/{child.pid}/statm").read_text().split()[1:3]
            peak = max(peak, (int(resident) - int(shared)) * resource.getpagesize())
            time.sleep(0.01)
    if child.returncode != 0:
        raise RuntimeError("the fit failed")
    path.unlink()
    result = f"{peak / 2**20:.0f} MiB ({time.perf_counter() - start:.1f} s)"
    show("heap, 10 million x 32 from NPY", result)
