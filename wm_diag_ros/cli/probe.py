"""`wm-diag probe`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import (
    PATH,
    exit_code,
    fail_on_option,
    output_options,
    settings_options,
    working,
)


@click.command(short_help='Ask a model "what if?", with commands that must fail.')
@click.argument('recording', type=PATH, required=False)
@click.option('--model', 'name', required=True, metavar='M', help='As for audit.')
@settings_options
@output_options
@fail_on_option
def probe(
    recording: Path | None,
    name: str,
    config: Path | None,
    assignments: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    force: bool,
    fail_on: str,
) -> int:
    """Run the six probes on a model, from the states of RECORDING or from a default set."""
    from wm_diag_ros.cli.delivery import deliver
    from wm_diag_ros.models.faults import with_faults
    from wm_diag_ros.models.loading import load_model
    from wm_diag_ros.pipeline import probing
    from wm_diag_ros.report import folder
    from wm_diag_ros.report.probe_text import show_probes
    from wm_diag_ros.settings.files import load_settings

    settings = load_settings(config, assignments)
    if out:
        from wm_diag_ros.report.html.files import claim_page

        folder.check_folder(out, ['probes.json'], [recording] if recording else [], force=force)
        page = claim_page(out, 'probe', force=force)
    with working('probe') as progress:
        model = with_faults(load_model(name, settings), settings)
        probed = probing.probe(name, model, settings, recording, progress)
    report = {**probed.report(), 'recording': recording and str(recording)}
    beside: dict[str, folder.Writer] = {}
    if out:
        from wm_diag_ros.report.html.probe_page import write_probes

        beside[page] = lambda file: write_probes(file, report)
    deliver(
        report,
        lambda console, _: show_probes(console, probed),
        'probes.json',
        out,
        as_json=as_json,
        beside=beside,
    )
    return exit_code(probed.level, fail_on)
