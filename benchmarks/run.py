"""Runs the benchmarks that are named, or all. Each is a module with `measure()`."""

import importlib
import sys

BENCHMARKS = (
    'audit',
    'small_work',
    'growth',
    'camera',
    'breadth',
    'models',
    'monitor',
    'monitor_under_load',
    'dashboard',
    'fleet',
    'bootstrap',
    'attribution',
    'alarms',
    'compare_coverage',
)

for name in sys.argv[1:] or BENCHMARKS:
    module = importlib.import_module(name)
    print(f'\n{name}: {module.__doc__.splitlines()[0]}', flush=True)
    for what, figure in module.measure().items():
        print(f'  {what:<60}{figure:>10.4g}', flush=True)
