"""`wm-diag calibrate`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import PATH, print_json, settings_options, working
from wm_diag_ros.errors import InputError


@click.command(short_help='Write limits from good flights, as a settings file.')
@click.argument('recordings', nargs=-1, required=True, type=PATH, metavar='RECORDING...')
@click.option('--model', 'name', metavar='M', help='Run this model, as for audit.')
@click.option(
    '--false-alarms',
    type=click.FloatRange(1e-4, 360),
    default=1.0,
    show_default=True,
    metavar='PER_HOUR',
    help='How many are acceptable, over all diagnostics.',
)
@settings_options
@click.option('--json', 'as_json', is_flag=True, help='Print the result as JSON.')
@click.option(
    '--out', type=PATH, metavar='FILE', help='Write the file here instead of printing it.'
)
@click.option('--force', is_flag=True, help='Replace that file.')
def calibrate(
    recordings: tuple[Path, ...],
    name: str | None,
    false_alarms: float,
    config: Path | None,
    assignments: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    force: bool,
) -> None:
    """Find limits that one model keeps on each good RECORDING, for the monitor and the audit.

    Among several recorded models, choose with --set require.models=NAME.
    """
    from wm_diag_ros.models.faults import with_faults
    from wm_diag_ros.models.loading import load_model
    from wm_diag_ros.models.runner import Runner
    from wm_diag_ros.pipeline.audit import audit
    from wm_diag_ros.report import folder
    from wm_diag_ros.settings.files import load_settings
    from wm_diag_ros.studies import limits

    settings = load_settings(config, assignments)
    if out:
        folder.check_file(out, recordings, force=force)
    flights, kinds = [], set()
    for path in dict.fromkeys(path.resolve() for path in recordings):
        with working(path.name) as progress:
            runners = (
                [Runner(name, with_faults(load_model(name, settings), settings))] if name else []
            )
            report, evidence = audit(path, settings, runners, progress=progress)
        chosen = [one for one in evidence if one in (settings.require.models or evidence)]
        if len(chosen) != 1:
            raise InputError(
                f'{path} holds {", ".join(evidence) or "no model"}. Limits are for one: choose it '
                'with --set require.models=NAME.'
            )
        result = report.models[chosen[0]]
        faults = [
            f'{one.fault}: {one.evidence}' for one in result.findings if (one.share or 0) > 0.5
        ]
        if faults or not result.d2 or result.level == 'error':
            why = '; '.join(faults or [problem.text for problem in result.problems])
            raise InputError(f'{path} is not a good flight to calibrate on: {why}.')
        flights.append(evidence[chosen[0]])
        kinds.add((chosen[0], result.conditioning, f'{result.lead:.2g} s'))
    if len(kinds) > 1:
        listed = ' and '.join(', '.join(kind) for kind in sorted(kinds))
        raise InputError(f'The recordings differ: {listed}. Calibrate them apart.')

    calibrated = limits.calibrate(chosen[0], flights, settings, false_alarms)
    text = limits.as_parameter_file(calibrated, settings)
    if out:
        folder.write_folder(out.parent, {out.name: lambda stream: stream.write(text)})
    if as_json:
        print_json(calibrated)
    else:
        click.echo(text, nl=False)
    for note in calibrated.notes:
        click.echo(note, err=True)
