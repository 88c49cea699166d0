"""`wm-diag`. Commands import what they need when they run, which keeps `--help` quick."""

from __future__ import annotations

import gc
import os
import sys

import click

from wm_diag_ros.cli.audit import audit
from wm_diag_ros.cli.calibrate import calibrate
from wm_diag_ros.cli.compare import compare
from wm_diag_ros.cli.demo import demo
from wm_diag_ros.cli.fit import fit
from wm_diag_ros.cli.fly import fly
from wm_diag_ros.cli.identify import identify
from wm_diag_ros.cli.info import info
from wm_diag_ros.cli.latent import latent
from wm_diag_ros.cli.probe import probe
from wm_diag_ros.cli.selftest import selftest
from wm_diag_ros.cli.trials import trials
from wm_diag_ros.errors import InputError
from wm_diag_ros.version import VERSION


@click.group(
    commands=[
        audit,
        info,
        probe,
        fly,
        identify,
        fit,
        selftest,
        calibrate,
        compare,
        trials,
        latent,
        demo,
    ],
    context_settings={'help_option_names': ['-h', '--help']},
)
@click.version_option(VERSION, prog_name='wm-diag')
def wm_diag() -> None:
    """Find out whether a drone's world model is usable, and where it fails.

    \b
    Start with:
      wm-diag audit example:px4 --model physics

    \b
    Exit codes:
      0  done
      1  done, with a level of error or stale, or something required is missing
      2  could not do it
    """


def main(arguments: list[str] | None = None) -> int:
    """Runs a command, and returns its exit code. Without `arguments` it is the whole process."""
    if arguments is None:
        _keep_stdout_for_results()
        # Our matrices are small, and idle BLAS threads would spin on the core that scoring needs.
        os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
    # Nearly all that we allocate is arrays and modules, so frequent collections find nothing.
    gc.set_threshold(50_000)
    try:
        code: int = wm_diag.main(arguments, 'wm-diag', standalone_mode=False) or 0
        sys.stdout.flush()
        return code
    except click.ClickException as error:
        error.show()
    except InputError as error:
        click.echo(f'Error: {error}', err=True)
    except MemoryError:
        click.echo('Error: there is not enough memory for this input.', err=True)
    except OSError as error:
        click.echo(f'Error: cannot write the result: {error.strerror or error}.', err=True)
        if arguments is None:  # or the flush at exit would fail again
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except click.Abort:
        click.echo('Interrupted.', err=True)
        return 130
    return 2


def _keep_stdout_for_results() -> None:
    """Whatever a model's C code or child processes print then goes to standard error."""
    if (stdout := sys.__stdout__) and stdout is sys.stdout and sys.stderr:
        own, encoding = os.dup(1), stdout.encoding
        os.dup2(2, 1)
        sys.stdout = open(own, 'w', encoding=encoding, errors='backslashreplace')  # noqa: PTH123, SIM115


if __name__ == '__main__':
    sys.exit(main())
