"""`wm-diag demo`."""

from __future__ import annotations

import tempfile
from pathlib import Path

import click

from wm_diag_ros.cli.options import deliver, output_options, settings_options
from wm_diag_ros.errors import InputError


@click.command(short_help='Simulator, model and monitor, live; then the audit. Needs ROS 2.')
@settings_options
@output_options
def demo(
    config: Path | None, assignments: tuple[str, ...], as_json: bool, out: Path | None, force: bool
) -> int:
    """Fly a simulated quadrotor, inject faults into its model, and watch the levels change.

    Then audit what was recorded. All traffic stays on this machine. --out keeps the recording too.
    Exits with 1 if the monitor missed a fault.
    """
    from wm_diag_ros.api.audit import AuditResult, audit
    from wm_diag_ros.report.folder import check_folder
    from wm_diag_ros.settings.files import load_settings

    try:
        from wm_diag_ros.nodes.demo import SETTINGS, fly
    except ImportError as error:
        raise InputError(
            f'The demo needs ROS 2 and the built messages ({error}). Run `make demo` in the '
            'checkout, which sets both up. `wm-diag selftest` needs neither.'
        ) from error

    settings = load_settings(config, assignments, SETTINGS)
    AuditResult.check_folder(out, force=force)
    if out:
        check_folder(out, ['flight'], force=force)
    with tempfile.TemporaryDirectory(prefix='wm-diag-demo-') as scratch:
        bag = Path(scratch, 'flight')
        all_seen = fly(settings, bag, to_stderr=as_json)
        if out:
            bag = _keep(bag, out)
        deliver(audit(bag, settings=settings), out, force=force, as_json=as_json)
    return int(not all_seen)


def _keep(bag: Path, out: Path) -> Path:
    import shutil

    try:
        return Path(shutil.copytree(bag, out / bag.name, dirs_exist_ok=True))
    except OSError as error:
        raise InputError(f'Cannot write to {out}: {error}.') from error
