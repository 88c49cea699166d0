# Every target sets up what it needs, under .build/. See tools/run.
.PHONY: test test-kilted test-gazebo lint build demo bench clean

# Here a missing library fails a test, where `colcon test` would skip it.
export WM_DIAG_TEST_STRICT = 1

# Setting up and linting leave a core idle, so Kilted runs meanwhile, unless a ROS 2 is sourced.
# Many tests wait on DDS, so three workers keep two cores busy.
test:
	$(MAKE) --no-print-directory --jobs 2 lint $(if $(ROS_DISTRO),,test-kilted)
	tools/run pytest --numprocesses 3

# These tests mostly wait.
test-kilted:
	WM_DIAG_WHEELS=kilted tools/run pytest test/nodes --numprocesses 3 --quiet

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
