"""Runs the benchmarks that are named, or all. Each is a module with `measure()`."""

import importlib
import sys

BENCHMARKS = ('audit', 'monitor', 'bootstrap', 'compare_coverage', 'fleet')

for name in sys.argv[1:] or BENCHMARKS:
    module = importlib.import_module(name)
    print(f'\n{name}: {module.__doc__.splitlines()[0]}', flush=True)
    for what, figure in module.measure().items():
        print(f'  {what:<50}{figure:>10.4g}', flush=True)
