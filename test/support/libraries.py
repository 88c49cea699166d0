"""A pytest plugin: what fails after asking for a library that rosdep cannot install is skipped.

`make test` installs all that its tests need, and turns this off with WM_DIAG_TEST_STRICT=1.
"""

import importlib.util
import re
import sys

import pytest

PIP_ONLY = ('lz4', 'mcap', 'plotly', 'pyarrow', 'pyulog', 'rosbags', 'torch', 'zstandard')


class SkipWhatIsMissing:
    """Also the last of Python's finders, which hears of an import only if it is about to fail."""

    def __init__(self, libraries=PIP_ONLY):
        self._missing = {name for name in libraries if importlib.util.find_spec(name) is None}
        self._asked = set()
        sys.meta_path.append(self)

    def find_spec(self, name, path=None, target=None):
        self._asked |= self._missing & {name}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector):
        self._asked.clear()
        report = (yield).get_result()
        # A conftest.py that fails takes all other tests with it, which must not pass for one skip.
        if isinstance(collector, pytest.Module):
            self._excuse(report, collector.nodeid)

    def pytest_runtest_logstart(self):
        self._asked.clear()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item, call):
        stderr = call.excinfo and getattr(call.excinfo.value, 'stderr', '')
        self._excuse((yield).get_result(), item.location[0], stderr)

    def _excuse(self, report, file, stderr=''):
        if not report.failed:
            return
        # A subprocess, or a fixture that failed for an earlier test, leaves only its words.
        text = f'{report.longreprtext} {report.capstdout} {report.capstderr} {stderr}'
        named = re.findall(r"(?:No module named \\?'|pip install )(\w+)", text)
        if needed := sorted(self._asked | self._missing.intersection(named)):
            report.outcome = 'skipped'
            report.longrepr = (file, 1, f'needs what rosdep lacks: pip install {" ".join(needed)}')
