"""Write pump.csv again: python examples/make_pump.py"""

from pathlib import Path

from kilonet.data.pump import pump_log

Path(__file__).with_name("pump.csv").write_text(pump_log(rows=1200, seed=0).csv(), newline="\n")
