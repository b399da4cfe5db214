#!/usr/bin/env bash
# Installs the project into .venv, then lints, type-checks and tests it. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"

[ -d .venv ] || python3 -m venv .venv
. .venv/bin/activate
pip install --quiet torch==2.13.0 --editable '.[dev,metrics]'
# The extra `emotion` brings hundreds of megabytes for FunASR's other models; `dev` has what emotion2vec needs.
pip install --quiet --no-deps 'funasr>=1.4,<2' librosa
# PyPI's torchaudio links to CUDA, and so cannot load beside a CPU build of PyTorch. It runs without these.
rm -f .venv/lib/python*/site-packages/torchaudio/lib/*.so

ruff check
ruff format --check
mypy
# The tests already run on every core.
OMP_NUM_THREADS=1 pytest --numprocesses auto "$@"
