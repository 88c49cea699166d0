"""`wm-diag probe`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import (
    PATH,
    deliver,
    exit_code,
    fail_on_option,
    output_options,
    settings_options,
    simulator_option,
    working,
)


@click.command(short_help='Ask a model "what if?", with commands that must fail.')
@click.argument('recording', type=PATH, required=False)
@click.option('--model', 'models', required=True, multiple=True, metavar='M', help='As for audit.')
@simulator_option
@settings_options
@output_options
@fail_on_option
def probe(
    recording: Path | None,
    models: tuple[str, ...],
    simulator: str | None,
    config: Path | None,
    assignments: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    force: bool,
    fail_on: str,
) -> int:
    """Run the six probes on a model, from the moments of RECORDING or from made-up ones."""
    from wm_diag_ros.api.probe import ProbeResult, probe
    from wm_diag_ros.settings.files import load_settings

    settings = load_settings(config, assignments)
    ProbeResult.check_folder(out, [recording] if recording else [], force=force)
    with working('probe') as progress:
        result = probe(models, recording, settings, simulator=simulator, progress=progress)
    deliver(result, out, force=force, as_json=as_json)
    return exit_code(result.level, fail_on)
