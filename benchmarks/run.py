"""Runs the benchmarks that are named, or all. Each is a module with `measure()`."""

import importlib
import subprocess
import sys

from real_flights import DATA

NEED_FLIGHTS = ('small_work', 'breadth', 'models', 'fleet', 'attribution', 'alarms', 'sound_models')
BENCHMARKS = (
    'audit',
    'small_work',
    'growth',
    'camera',
    'depth',
    'breadth',
    'api',
    'models',
    'monitor',
    'monitor_under_load',
    'model_node',
    'dashboard',
    'fleet',
    'bootstrap',
    'attribution',
    'alarms',
    'sound_models',
    'mocap',
    'compare_coverage',
    'study',
    'latent',
)

if len(names := sys.argv[1:] or BENCHMARKS) > 1:
    # Each in a process of its own, since a child's peak memory starts at its parent's.
    sys.exit(max(subprocess.call([sys.executable, __file__, name]) for name in names))

module = importlib.import_module(name := names[0])
print(f'\n{name}: {module.__doc__.splitlines()[0]}', flush=True)
if name in NEED_FLIGHTS and not DATA.is_dir():
    print(f'  left out: no recordings in {DATA}; WM_DIAG_TEST_DATA names another folder')
else:
    for what, figure in module.measure().items():
        print(f'  {what:<60}{figure:>10.4g}', flush=True)
