#!/bin/sh
# Usage: check_wheel.sh WHEEL. Run by `make check-python`.
set -eu
# shellcheck source=tools/build/check_support.sh
. tools/build/check_support.sh

tests=$PWD/tests/python
example=$PWD/docs/examples/mixture.py
POLYAD_PROGRAM=$(realpath "$BUILD/polyad")
export POLYAD_PROGRAM PYTHONDONTWRITEBYTECODE=1 PIP_DISABLE_PIP_VERSION_CHECK=1
unset PYTHONPATH
"$PYTHON" -m venv "$scratch/fresh"
fresh=$scratch/fresh/bin/python
"$fresh" -m pip install --quiet "$1" pytest
cd "$scratch"

step "the wheel, with NumPy alone"
"$fresh" "$example"
"$fresh" -m pytest --quiet -p no:cacheprovider "$tests" --ignore "$tests/peers_test.py"

step "the wheel, beside scikit-learn and pandas"
"$fresh" -m pip install --quiet --requirement "$tests/requirements.txt"
"$fresh" -m pytest --quiet -p no:cacheprovider "$tests/peers_test.py" "$tests/mixture_test.py"
