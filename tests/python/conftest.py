"""These tests run on an installed wheel. `make check-python` names the program to compare with."""

import os
import subprocess

import numpy as np
import pytest


@pytest.fixture(scope="session")
def program():
    def run(*words):
        command = [os.environ["POLYAD_PROGRAM"], *map(str, words), "--quiet"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    return run


@pytest.fixture
def rows():
    """Clusters of 300, 200 and 100 rows, in this order, around (0, 0, 0), (9, 9, 9) and so on."""
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(600, 3)) @ [[1, 0.8, 0], [0, 0.6, 0], [0, 0, 2]]
    return noise + np.repeat([0, 9, 18], [300, 200, 100])[:, None]
