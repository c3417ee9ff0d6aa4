"""Run Polyad's mixtures beside scikit-learn and NumPy. Run it on an idle machine."""

import argparse
import importlib.util
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

PEERS = ("numpy", "pandas", "safetensors", "sklearn")
ON_PUBLIC_TABLES = (
    "likelihood",
    "clusters",
    "anomalies",
    "default-clusters",
    "default-anomalies",
    "imputation",
)


def main() -> None:
    missing = [name for name in PEERS if importlib.util.find_spec(name) is None]
    if missing:
        sys.exit(
            f"{sys.executable} lacks {', '.join(missing)}, and this installs nothing.\n"
            "Name a Python that has them: make bench-mixtures PYTHON=..."
        )
    import mixture_quality as quality
    import mixture_speed as speed
    from mixture_support import Bench, show

    measures: dict[str, Callable[[Bench], None]] = {
        "command": speed.whole_command,
        "iteration": partial(speed.em_iteration, shape=speed.TALK),
        "tall-iteration": partial(speed.em_iteration, shape=speed.TALL),
        "objective": speed.objective,
        "streaming": speed.streaming,
        "scaling": speed.scaling,
        "memory": speed.memory,
        "success": quality.success,
        "likelihood": quality.likelihood,
        "clusters": quality.clusters,
        "anomalies": quality.anomalies,
        "default-clusters": quality.default_clusters,
        "default-anomalies": quality.default_anomalies,
        "imputation": quality.imputation,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"only these, of: {' '.join(measures)}")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=3, help="of each timing")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    if unknown := set(options.measures) - set(measures):
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")

    warnings.filterwarnings("ignore", message=".*(did not converge|Early stopping criterion)")
    data = os.environ.get("POLYAD_DATA")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with tempfile.TemporaryDirectory() as folder:
        tables = Path(data) / "tables" if data else None
        bench = Bench(options.build, Path(folder), tables, seeds, options.rounds)
        show("measure", "result")
        for name in options.measures or measures:
            if name in ON_PUBLIC_TABLES and tables is None:
                show(name, "skipped: POLYAD_DATA is not set")
            else:
                measures[name](bench)


if __name__ == "__main__":
    main()
