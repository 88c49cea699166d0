# Every target sets up what it needs, under .build/. See tools/run.
.PHONY: test test-gazebo lint build demo bench clean

test: lint
	tools/run pytest --numprocesses 2 --dist loadfile

test-gazebo:
	tools/run tools/test-gazebo

lint:
	tools/run ruff check
	tools/run ruff format --check
	tools/run python -m mypy
	tools/run lint-imports --no-logo --cache-dir .build/cache/import-linter

build:
	tools/run --no-dev true

demo:
	tools/run --no-dev wm-diag demo

bench:
	tools/run python benchmarks/run.py

clean:
	rm -rf .build *.egg-info
	find . -name __pycache__ -type d -prune -exec rm -rf {} +
