#!/usr/bin/env bash
# Runs the examples with the installed kilonet. Each one that writes C also proves it.
set -euxo pipefail
examples="$(cd "$(dirname "$0")/../examples" && pwd)"
mkdir -p build/examples
cd build/examples

kilonet --help
kilonet train --help
kilonet train "$examples/pump.csv" --target state
kilonet predict build/pump/pump.kilonet "$examples/pump.csv" >predictions.csv
kilonet verify build/pump/pump.kilonet --chip host
kilonet export build/pump/pump.kilonet --format onnx
kilonet import build/pump/pump.onnx --name again --data "$examples/pump.csv"
kilonet import "$examples/imu.tflite"
kilonet train "$examples/pump.csv" --target state --precision int8 --name pump_int8

python "$examples/repetitions/make_logs.py" gym
kilonet train gym/logs --labels gym/labels.csv --task detect --name reps --effort quick

python "$examples/vibration/make_logs.py" logs
kilonet train logs --target-from-filename --window 128 --hop 64 --name fan --effort quick
kilonet train logs --target-from-filename --window 128 --hop 64 --name fan_int8 --effort quick \
    --precision int8
