"""Tests a build with MPI=1 under a real mpirun. Run by `make check-mpi`."""

import argparse
import array
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import unittest
from pathlib import Path

import traffic
from launching import PATIENCE_SECONDS, Ending, Job, mpirun

ROWS, PICTURES = 20_003, 323  # Neither 2 nor 3 divides them.
# The search sees a sample, so the last EM runs on the ranks' parts.
FIT = "gmm fit -k 3 --covariance full --search-rows 9000 --out model"
TRAIN = "vae train ../set/images.npy --labels ../set/labels.csv --out model"
# Each rank notes its process, and if $1 is not empty works in a folder of its own.
RANK_SCRIPT = """
rank=$OMPI_COMM_WORLD_RANK
echo $$ >pid.$rank
[ -z "$1" ] || cd "$1$rank" || exit
shift
exec "$@"
"""

options = argparse.Namespace()


def write_inputs(folder: Path) -> None:
    """The clusters come one after another, so no rank's part is like the whole table."""
    rng = random.Random(0)
    lines = ["a,b,c,d,e,f"]
    for row in range(ROWS):
        cluster = 3 * row // ROWS
        cells = [f"{rng.gauss(1.5 * ((cluster + c) % 3), 1):.5f}" for c in range(6)]
        if cluster == 2 and row % 50 == 0:
            cells[row % 6] = ""
        lines.append(",".join(cells))
    (folder / "table.csv").write_text("\n".join(lines) + "\n")
    shapes = f"data shapes --count {PICTURES} --size 16 --out set"
    Job([str(options.build / "polyad"), *shapes.split()], folder).wait().output()


def losses_in(model: Path) -> list[float]:
    """One for each step, in a run of up to 200."""
    content = model.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    first, last = json.loads(content[8:start])["losses"]["data_offsets"]
    return list(array.array("d", content[start + first : start + last])[1::4])


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=options.inputs))
        self.model = self.folder / "model"
        self.program = str(options.build / "polyad")

    def start(self, ranks: int, line: str, own_folder: str = "") -> Job:
        wrapper = ["sh", "-c", RANK_SCRIPT, "sh", own_folder]
        job = Job([*mpirun(ranks), *wrapper, self.program, *line.split()], self.folder)
        self.addCleanup(job.stop)
        return job

    def on(self, ranks: int, line: str) -> Ending:
        return self.start(ranks, line).wait()

    def alone(self, line: str) -> Ending:
        return Job([self.program, *line.split()], self.folder).wait()

    def assert_near(self, found: float, wanted: float, margin: float) -> None:
        self.assertAlmostEqual(found, wanted, delta=margin * abs(wanted))

    def assert_losses(self, wanted: list[float], steps: range) -> None:
        found = losses_in(self.model)
        for step in steps:
            self.assert_near(found[step], wanted[step], 1e-4)


class Agreement(Case):
    def test_log_likelihood(self) -> None:
        self.alone(f"{FIT} ../table.csv").output()
        self.alone(f"gmm sample model --count {ROWS} --out table.npy").output()
        for table, flags in ("../table.csv", ""), ("table.npy", "--method em --memory 0"):
            fit = f"{FIT} {table} {flags} --json"
            wanted = self.alone(fit).report()["log_likelihood"]
            for ranks in 1, 2, 3:
                with self.subTest(table=table, ranks=ranks):
                    found = self.on(ranks, fit).report()
                    self.assertEqual((found["rows"], found.get("ranks", 1)), (ROWS, ranks))
                    self.assert_near(found["log_likelihood"], wanted, 1e-6)
                    scored = self.alone(f"gmm predict model {table} --out scores --json").report()
                    self.assert_near(scored["log_likelihood"], wanted, 1e-6)

    def test_first_ten_losses(self) -> None:
        for flags in "--hold-out shape=ring,colour=orange", "--batch-norm":
            train = f"{TRAIN} --epochs 1 --no-previews {flags} --json"
            pictures = self.alone(train).report()["pictures"]
            wanted = losses_in(self.model)
            for ranks in 1, 2, 3:
                with self.subTest(flags=flags, ranks=ranks):
                    self.model.unlink()
                    found = self.on(ranks, train).report()
                    self.assertEqual((found["pictures"], found.get("ranks", 1)), (pictures, ranks))
                    self.assert_losses(wanted, range(10))

    def test_standard_input(self) -> None:
        table = (self.folder / "../table.csv").read_text()
        wanted = self.alone(f"{FIT} ../table.csv --method em --json").report()
        found = self.start(2, f"{FIT} - --method em --json").wait(table).report()
        self.assert_near(found["log_likelihood"], wanted["log_likelihood"], 1e-6)

    def test_a_program_with_two_groups(self) -> None:
        wanted = self.alone("gmm fit ../table.csv -k 3 --out model --json").report()
        job = Job([*mpirun(3), str(options.build / "in-a-program"), "../table.csv"], self.folder)
        lines = sorted(line.split() for line in job.wait().output().splitlines())
        first, only, second = (int(rows) for _, rows, _ in lines)
        self.assertEqual((first + second, only), (ROWS, ROWS))
        self.assert_near(first, ROWS / 2, 0.02)
        for _, _, likelihood in lines:
            self.assert_near(float(likelihood), wanted["log_likelihood"], 1e-6)


class Output(Case):
    def test_one_rank_writes_and_prints(self) -> None:
        for line, written in (
            (f"{FIT} ../table.csv --method em", ["model"]),
            (f"{TRAIN} --epochs 1", ["model", "model.loss.png", "model.preview.png"]),
            ("data shapes --count 3 --size 8 --out made", ["made"]),
        ):
            with self.subTest(line):
                folders = [self.folder / f"../rank{rank}" for rank in (0, 1)]
                for folder in folders:
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.mkdir()
                found = self.start(2, line, "../rank").wait()
                self.assertEqual([sorted(os.listdir(folder)) for folder in folders], [written, []])
                alone = self.alone(f"{line} --force")  # The VAE replaces the mixture.
                self.assertEqual(found.output().count("\n"), alone.output().count("\n"))
                notes = found.err.splitlines()
                self.assertEqual(len(notes), len(set(notes)), found.err)

    def test_only_the_first_rank_checks_the_output(self) -> None:
        for rank in 0, 1:
            (self.folder / f"rank{rank}").mkdir()
        (self.folder / "rank1/model").write_text("mine\n")
        self.start(2, f"{FIT} ../../table.csv --method em", "rank").wait().output()
        self.assertEqual((self.folder / "rank1/model").read_text(), "mine\n")

    def test_bytes_of_an_em_step(self) -> None:
        fit = f"{FIT} ../table.csv --method em --tolerance 0 --json --iterations"
        shorter, longer = (self.on(3, f"{fit} {count}").report() for count in (1, 4))
        sent = traffic.per_step(shorter, longer, "bytes_sent", "em_iterations")
        self.assert_near(sent, traffic.em_step(longer).bytes_sent(3), 0.005)

    def test_bytes_of_a_training_step(self) -> None:
        train = f"{TRAIN} --preset paper --batch 33 --no-previews --json --epochs"
        shorter, longer = (self.on(3, f"{train} {count}").report() for count in (1, 2))
        step = traffic.training_step(longer, self.alone("inspect model --json").report())
        sent = traffic.per_step(shorter, longer, "bytes_sent", "steps")
        self.assert_near(sent, step.bytes_sent(3), 0.005)


class BadInput(Case):
    def assert_refused(self, ending: Ending, message: str) -> None:
        self.assertEqual((ending.status, ending.out), (2, ""), ending.err)
        self.assertEqual(ending.err.count(message), 1, ending.err)
        self.assertEqual(list(self.folder.rglob("model*")), [])

    def test_a_broken_row_in_the_last_share(self) -> None:
        lines = (self.folder / "../table.csv").read_text().splitlines()
        lines[19_000] += ",7"
        (self.folder / "bad.csv").write_text("\n".join(lines))
        ending = self.on(3, f"{FIT} bad.csv --json")
        self.assert_refused(ending, "bad.csv, line 19001: this row has 7")
        self.assertIn("rank 2 on ", ending.err)

    def test_a_broken_picture_in_the_last_share(self) -> None:
        for index in range(7):
            path = self.folder / f"pictures/kind{index // 4}/{index}.pgm"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("P5 4 4 255\n" + "x" * (3 if index == 6 else 16))
        self.assert_refused(self.on(2, "vae train pictures --no-cache --out model"), "kind1/6.pgm")

    def test_a_file_that_one_rank_lacks(self) -> None:
        for rank in 0, 1:
            (self.folder / f"rank{rank}").mkdir()
        shutil.copy(self.folder / "../table.csv", self.folder / "rank0")
        ending = self.start(2, f"{FIT} table.csv", "rank").wait()
        self.assert_refused(ending, "cannot read table.csv")
        self.assertIn("rank 1 on ", ending.err)

    def test_an_output_that_would_replace_a_file_of_the_user(self) -> None:
        (self.folder / "notes").write_text("mine\n")
        for line in f"{FIT} ../table.csv", TRAIN:
            self.assert_refused(self.on(2, line.replace("--out model", "--out notes")), "--force")
        self.assertEqual((self.folder / "notes").read_text(), "mine\n")

    def test_a_build_without_mpi(self) -> None:
        if options.plain is None:
            self.skipTest("there is no such build")
        self.program = str(options.plain)
        ending = self.on(2, f"{FIT} ../table.csv")
        self.assertEqual((ending.status, self.model.exists()), (2, False))
        self.assertIn("was built without MPI; build it with 'make MPI=1'", ending.err)


class Interruption(Case):
    def pid_of(self, rank: int) -> int:
        return int((self.folder / f"pid.{rank}").read_text())

    def signal_after_steps(self, job: Job, steps: int, rank: int, number: int) -> Ending:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (self.model.exists() and len(losses_in(self.model)) >= steps):
            self.assertIsNone(job.process.poll(), "it ended before the signal")
            self.assertLess(time.monotonic(), deadline, "it wrote no checkpoint")
            time.sleep(0.01)
        os.kill(self.pid_of(rank), number)
        return self.ending_of(job)

    def ending_of(self, job: Job) -> Ending:
        ending = job.wait()
        deadline = time.monotonic() + 30
        while any(is_running(int(path.read_text())) for path in self.folder.glob("pid.*")):
            self.assertLess(time.monotonic(), deadline, "a rank has outlived mpirun")
            time.sleep(0.01)
        self.assertNotEqual(ending.status, 0)
        return ending

    def test_a_killed_rank_and_resuming(self) -> None:
        # Few steps but slow ones, so that the signal comes long before the last.
        train = f"{TRAIN} --size 32 --width 48 --epochs 10 --no-previews"
        self.on(2, train).output()
        unbroken = self.model.rename(self.folder / "unbroken")

        job = self.start(2, f"{train} --checkpoint-every 0")
        ending = self.signal_after_steps(job, steps=3, rank=1, number=signal.SIGKILL)
        self.assertRegex(ending.err, "rank 1 .*signal 9")
        checkpoint, step = self.model.read_bytes(), len(losses_in(self.model))
        for ranks in 2, 3:
            self.model.write_bytes(checkpoint)
            ending = self.on(ranks, f"{train} --resume --json")
            self.assertTrue(ending.report()["finished"])
            self.assertIn(f"Resuming at step {step} of", ending.err)
            self.assert_losses(losses_in(unbroken), range(step, step + 3))
            if ranks == 2:
                self.assertTrue(self.model.read_bytes() == unbroken.read_bytes())

    def test_a_rank_that_is_asked_to_stop(self) -> None:
        job = self.start(3, f"{TRAIN} --epochs 100000 --checkpoint-every 1000")
        ending = self.signal_after_steps(job, steps=0, rank=2, number=signal.SIGTERM)
        self.assertEqual(ending.status, 1)
        step = self.alone("inspect model --json").report()["metadata"]["training"]["step"]
        self.assertEqual(ending.err.count(f"stopped at step {step} of"), 1, ending.err)

    def test_the_first_rank_of_a_fit_is_killed(self) -> None:
        job = self.start(3, f"{FIT} ../table.csv --tolerance 0 --iterations 1000000000")
        assert job.process.stderr is not None
        self.assertTrue(any(line.startswith("Read ") for line in job.process.stderr))
        os.kill(self.pid_of(0), signal.SIGKILL)
        self.assertRegex(self.ending_of(job).err, "rank 0 .*signal 9")
        self.assertFalse(self.model.exists())


def main() -> None:
    def absolute(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=absolute, help="the folder of a build with MPI=1")
    parser.add_argument("--plain", type=absolute, help="a program that was built without")
    _, for_unittest = parser.parse_known_args(namespace=options)
    with tempfile.TemporaryDirectory() as folder:
        options.inputs = Path(folder)
        write_inputs(options.inputs)
        unittest.main(argv=[sys.argv[0], *for_unittest], verbosity=2)


if __name__ == "__main__":
    main()
