"""Runs the node cases that the onnx package ships, and fails if Polyad gives a wrong value.

    python check_nodes.py PROGRAM [--verbose]

A case counts if it is one node of an operator that the program knows, on types that Polyad has. The
program may decline a variant that Polyad does not offer, but may not fail on one that it takes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from safetensors.numpy import load_file, save_file

DECLINED = 3


def attributes_of(node: Any) -> dict[str, Any]:
    values = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    return {
        name: value.decode() if isinstance(value, bytes) else value
        for name, value in values.items()
    }


def is_ours(array: Any) -> bool:
    kinds = (np.float32, np.float64, np.int32, np.int64, np.bool_)
    return isinstance(array, np.ndarray | np.generic) and array.dtype in kinds


def as_ours(array: Any) -> Any:
    """Positions beyond i32 only ever stand for the end of an axis."""
    if array.dtype.kind == "f":
        return np.array(array, order="C")
    return np.array(np.clip(array.astype(np.int64), -(2**31), 2**31 - 1), np.int32, order="C")


def verdict_on(case: Any, program: Path, folder: Path) -> tuple[str, str]:
    node = case.model.graph.node[0]
    inputs, expected = case.data_sets[0]
    if not all(map(is_ours, [*inputs, *expected])):
        return "declined", "another type"
    by_name = {each.name: array for each, array in zip(case.model.graph.input, inputs, strict=True)}
    tensors = {str(i): as_ours(by_name[name]) for i, name in enumerate(node.input) if name}
    attributes = attributes_of(node) | {"outputs": len(node.output)}
    metadata = {"operator": node.op_type, "attributes": json.dumps(attributes, default=str)}
    save_file(tensors, folder / "in", metadata)
    run = subprocess.run([program, folder / "in", folder / "out"], capture_output=True, text=True)
    if run.returncode != 0:
        return "declined" if run.returncode == DECLINED else "WRONG", run.stderr.strip()
    outputs = load_file(folder / "out")
    places = [str(i) for i, name in enumerate(node.output) if name]
    if not outputs.keys() & set(places):
        return "declined", "another output"
    for place, wanted in zip(places, expected, strict=True):
        found = outputs.get(place)
        if found is None:  # An extra that the op does not return, such as a norm's mean.
            continue
        if found.shape != wanted.shape:
            return "WRONG", f"output {place} has shape {found.shape}, not {wanted.shape}"
        if not np.allclose(found, wanted, case.rtol, max(case.atol, 1e-6), equal_nan=True):
            return "WRONG", f"output {place} is off by up to {np.abs(found - wanted).max()}"
    return "right", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--verbose", action="store_true", help="also list the declined cases")
    options = parser.parse_args()
    operators = set(subprocess.check_output([options.program], text=True).split())
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    counts: Counter[str] = Counter()
    passed = set()
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            nodes = case.model.graph.node
            if len(nodes) != 1 or nodes[0].op_type not in operators:
                continue
            verdict, reason = verdict_on(case, options.program, Path(folder))
            counts[verdict] += 1
            if verdict == "right":
                passed.add(nodes[0].op_type)
            elif verdict == "WRONG" or options.verbose:
                print(f"{verdict}: {case.name}: {reason}")
    print(
        f"onnx {onnx.__version__}: {counts['right']} cases of {len(passed)} operators are right,",
        end=" ",
    )
    print(f"{counts['WRONG']} are wrong, and {counts['declined']} need what Polyad lacks.")
    if operators - passed:
        print("No case was right for", *sorted(operators - passed))
    sys.exit(counts["WRONG"] > 0 or bool(operators - passed))


if __name__ == "__main__":
    main()
