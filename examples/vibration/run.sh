#!/bin/sh
# From files to a firmware loop. Writes under build/ in the current folder.
set -eu
here=$(dirname "$0")
python "$here/make_logs.py" build/fan_logs
kilonet train build/fan_logs --target-from-filename --window 128 --hop 64 --name fan --effort quick
cc -I build/fan "$here/main.c" build/fan/fan.c -o build/fan_loop
build/fan_loop < build/fan_logs/bearing_00.csv | sort | uniq -c
