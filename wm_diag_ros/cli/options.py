"""Options that several commands share, and the output that goes with them."""

from __future__ import annotations

import contextlib
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from wm_diag_ros.report.result import Result

Command = TypeVar('Command', bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
_PATIENCE_S = 1.0
_BETWEEN_LINES_S = 5.0


def settings_options(command: Command) -> Command:
    """Adds --config and --set."""
    command = click.option(
        '--set', 'assignments', multiple=True, metavar='KEY=VALUE', help='Change one setting.'
    )(command)
    return click.option(
        '--config', type=PATH, metavar='FILE', help='Settings, plain or as a ROS parameter file.'
    )(command)


def output_options(command: Command) -> Command:
    """Adds --json, --out and --force."""
    for option in (
        click.option('--force', is_flag=True, help='Replace results that are in --out.'),
        click.option('--out', type=PATH, metavar='FOLDER', help='Also write the results here.'),
        click.option('--json', 'as_json', is_flag=True, help='Print the result as JSON.'),
    ):
        command = option(command)
    return command


def worker_options(command: Command) -> Command:
    """Adds --jobs and --cluster."""
    command = click.option(
        '--cluster', metavar='ADDRESS', help='Work on the workers of this Dask scheduler.'
    )(command)
    return click.option(
        '--jobs', type=click.IntRange(1), metavar='N', help='Work in so many processes.'
    )(command)


fail_on_option = click.option(
    '--fail-on',
    type=click.Choice(['warn', 'error']),
    default='error',
    show_default=True,
    help='The lowest level that exits with 1.',
)


simulator_option = click.option(
    '--simulator', metavar='S', help='builtin, rotorpy or file.py:Name. Arguments may follow.'
)


def exit_code(level: str, fail_on: str) -> int:
    """1 for a level that fails the run."""
    return int(level in ('error', 'stale', fail_on))


def print_json(data: Any) -> None:
    """On standard output."""
    from wm_diag_ros.report.folder import as_json

    click.echo(as_json(data), nl=False)


def deliver(result: Result, out: Path | None, *, force: bool, as_json: bool) -> None:
    """Sends the result where `output_options` ask for it. Its page is named on standard error."""
    if out:
        result.save(out, force=force)
    if as_json:
        print_json(result.to_dict())
    else:
        from wm_diag_ros.report.terminal import console

        result.show(console())
    if out and result.page:
        from wm_diag_ros.report.html.files import page_name

        click.echo(f'The page is {out / page_name(out, result.page)}', err=True)


@contextlib.contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """So that it unwinds as Ctrl-C does, ending workers and removing what is unfinished."""
    with contextlib.ExitStack() as restore:
        with contextlib.suppress(ValueError):  # only the main thread has signals
            earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
            restore.callback(signal.signal, signal.SIGTERM, earlier)
        yield


@contextlib.contextmanager
def working(label: str) -> Iterator[Callable[[int, int], None]]:
    """Shows progress on standard error once the work proves long.

    Meanwhile whatever a user's model prints goes there too, and stays out of the JSON.
    """
    interactive, shown = sys.stderr.isatty(), False
    due = time.monotonic() + _PATIENCE_S

    def progress(done: int, total: int) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            due, shown = time.monotonic() + (0.1 if interactive else _BETWEEN_LINES_S), True
            line = f'{label}: {min(done / max(total, 1), 1):.0%}'
            click.echo(f'\r{line}' if interactive else line, err=True, nl=not interactive)

    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield progress
    finally:
        if shown and interactive:
            click.echo('\r\x1b[K', err=True, nl=False)
