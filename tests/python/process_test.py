"""How the package lives in a process: signals, threads, forks, and the library itself."""

import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes import sizeof
from pathlib import Path

import numpy as np
import polyad
import pytest
from numpy.testing import assert_array_equal
from polyad import _c_api

NOISE = np.random.default_rng(0).uniform(size=(400, 12, 12))
LABELS = {"a": [0, 1] * 200, "b": [0, 0, 1, 1] * 100}
# Each would take hours.
ENDLESS = {
    "fit": lambda progress: polyad.GaussianMixture(
        5, covariance_type="diag", init_params="kmeans", tol=0, max_iter=10**9, verbose=progress
    ).fit(NOISE.reshape(-1, 4)),
    "train": lambda progress: polyad.Vae.train(NOISE, LABELS, epochs=10**5, progress=progress),
    "cp": lambda progress: polyad.cp_decompose(
        np.where(NOISE < 0.9, NOISE, np.nan), 300, iterations=10**9, progress=progress
    ),
}


@pytest.mark.parametrize("job", ENDLESS)
def test_ctrl_c_stops_a_long_call(job, rows):
    before = polyad.GaussianMixture(random_state=0).fit(rows).means_
    # The timer can only run if the call has released the GIL.
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        ENDLESS[job](False)
    signal.signal(signal.SIGINT, earlier)
    assert_array_equal(polyad.GaussianMixture(random_state=0).fit(rows).means_, before)


@pytest.mark.parametrize("job", ENDLESS)
def test_an_error_in_the_progress_function_ends_the_call(job):
    def progress(stage, done, total):
        raise LookupError(stage, done, total, threading.current_thread())

    with pytest.raises(LookupError) as caught:
        ENDLESS[job](progress)
    stage, done, total, thread = caught.value.args
    assert stage and done >= 0 and total >= 0 and thread is threading.current_thread()


def test_an_interrupted_training_saves_its_step_and_goes_on_from_there(tmp_path):
    steps = []

    def stop_twenty_steps_on(stage, done, total):
        steps.append(done)
        if done >= steps[0] + 20:
            raise KeyboardInterrupt

    def train():
        with pytest.raises(KeyboardInterrupt):
            polyad.Vae.train(
                NOISE, LABELS, epochs=10**5, path=tmp_path / "m", progress=stop_twenty_steps_on
            )
        file = (tmp_path / "m").read_bytes()
        return int(re.search(rb'\\"step\\":(\d+)', file)[1])

    first = train()
    assert first >= steps[-1]
    steps.clear()
    assert train() >= steps[-1] and steps[0] > first
    with pytest.warns(polyad.PolyadWarning, match="checkpoint"):
        assert polyad.Vae.load(tmp_path / "m").picture_shape == (12, 12, 1)


def test_progress_is_printed_only_on_request(rows, capfd):
    polyad.GaussianMixture().fit(rows)
    assert capfd.readouterr() == ("", "")
    polyad.GaussianMixture(verbose=1).fit(rows)
    assert re.match(r".+: \d+%?, after", capfd.readouterr().err)


def test_threads_share_a_model_and_do_not_change_results(rows):
    mixture = polyad.GaussianMixture(random_state=0).fit(rows)
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(mixture.score_samples, [rows] * 40))
    polyad.set_threads(1)
    alone = polyad.GaussianMixture(random_state=0).fit(rows).score_samples(rows)
    polyad.set_threads(0)
    polyad.release_memory()
    assert_array_equal(scores, [alone] * 40)


def test_a_forked_child_can_score():
    script = """if True:
        import multiprocessing, numpy as np, polyad
        polyad.set_threads(2)
        rows = np.random.default_rng(0).normal(size=(5000, 2))
        mixture = polyad.GaussianMixture(1).fit(rows)
        score = mixture.score(rows)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(mixture.score, [rows]).get(60) == score
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_library_needs_only_libc_and_shows_only_the_c_api():
    def output(*command):
        return subprocess.check_output([*command, _c_api.library._name], text=True)

    package = Path(polyad.__file__).parent
    for path in re.findall(r"=> (\S+)", output("ldd")):
        is_libc = re.match(r"lib(c|m|dl|pthread)\.so", Path(path).name)
        assert is_libc or Path(path).resolve().parent == package.resolve().with_suffix(".libs")
    names = output("nm", "--dynamic", "--defined-only", "--just-symbols").split()
    assert [name for name in names if not name.startswith("polyad_")] == []


def test_the_structs_are_those_of_the_header():
    checks = ["#include <polyad/polyad.h>"]
    for name, struct in vars(_c_api).items():
        if name in ("Sized", "Structure") or name[0] == "_" or not hasattr(struct, "_fields_"):
            continue
        c_name = "polyad" + re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)
        conditions = [f"sizeof({c_name}) == {sizeof(struct)}"]
        for field, kind in struct._fields_:
            conditions.append(f"offsetof({c_name}, {field}) == {getattr(struct, field).offset}")
            conditions.append(f"sizeof((({c_name}*)0)->{field}) == {sizeof(kind)}")
        checks += [f'_Static_assert({each}, "{each}");' for each in conditions]
    assert len(checks) > 100
    headers = Path(__file__).parents[2] / "include"
    command = ["cc", "-fsyntax-only", f"-I{headers}", "-xc", "-"]
    subprocess.run(command, input="\n".join(checks), text=True, check=True)
