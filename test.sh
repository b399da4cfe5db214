#!/usr/bin/env bash
# Installs the project into .venv, then lints, type-checks and tests it. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"

[ -d .venv ] || python3 -m venv .venv
. .venv/bin/activate
pip install --quiet torch==2.13.0 --editable '.[dev,metrics]'

ruff check
ruff format --check
mypy
# The tests already run on every core.
OMP_NUM_THREADS=1 pytest --numprocesses auto "$@"
