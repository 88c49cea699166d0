"""`wm-diag`, called in this process."""

import contextlib
import io
import json
from typing import NamedTuple

from wm_diag_ros.cli.main import main


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f'{constant} is not JSON')

        assert self.code != 2, self.err
        return json.loads(self.out, parse_constant=refuse)


def wm_diag(*arguments, settings=None):
    words = [str(argument) for argument in arguments]
    for key, value in (settings or {}).items():
        words += ['--set', f'{key}={value}']
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main(words)
    return Done(code, out.getvalue(), err.getvalue())


def audit(*arguments, settings=None):
    return wm_diag('audit', *arguments, '--json', settings=settings).json
