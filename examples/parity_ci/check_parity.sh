#!/usr/bin/env bash
# Exports a checkpoint and checks it against its own float model. Exits 1 if deploying it loses quality.
# usage: check_parity.sh CONFIG CHECKPOINT [options for verify, such as --audio DIR or --max-pesq-loss 0.05]
set -euo pipefail
config=${1:?name a config} checkpoint=${2:?name a checkpoint}
shift 2

rm -f reports/parity.json reports/parity.xml # A failed export must not leave an earlier pass to be read.
lrac-deploy export --config "$config" --checkpoint "$checkpoint" \
    --target "${TARGET:-cortex-a}" --format "${FORMATS:-c,onnx,tflite}" --out build/candidate
lrac-deploy verify build/candidate --require target-bits --json reports/parity.json --junit reports/parity.xml "$@"
