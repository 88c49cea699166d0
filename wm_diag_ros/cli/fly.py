"""`wm-diag fly`."""

from __future__ import annotations

from pathlib import Path

import click

from wm_diag_ros.cli.options import (
    deliver,
    exit_code,
    fail_on_option,
    output_options,
    settings_options,
    sigterm_as_interrupt,
    simulator_option,
    worker_options,
    working,
)


@click.command(short_help='Have a planner fly with a model, in a simulator.')
@click.option('--model', 'models', required=True, multiple=True, metavar='M', help='As for audit.')
@simulator_option
@click.option(
    '--task',
    'tasks',
    multiple=True,
    type=click.Choice(['reach', 'course', 'chase'], case_sensitive=False),
    help='Fly only this task.',
)
@click.option(
    '--episodes', default=20, show_default=True, help='Of each task, and again perturbed.'
)
@click.option('--seed', default=0, show_default=True, help='Chooses the episodes.')
@worker_options
@settings_options
@output_options
@fail_on_option
def fly(
    models: tuple[str, ...],
    simulator: str | None,
    tasks: tuple[str, ...],
    episodes: int,
    seed: int,
    jobs: int | None,
    cluster: str | None,
    config: Path | None,
    assignments: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    force: bool,
    fail_on: str,
) -> int:
    """Count how often a planner reaches its goal with each model, and say why it fails.

    It needs no ROS, and never commands a vehicle.
    """
    from wm_diag_ros.api.fly import FlyResult, fly
    from wm_diag_ros.settings.files import load_settings

    settings = load_settings(config, assignments)
    FlyResult.check_folder(out, force=force)
    with sigterm_as_interrupt():
        with working('fly') as progress:
            result = fly(
                models,
                settings,
                simulator=simulator,
                tasks=tasks,
                episodes=episodes,
                seed=seed,
                jobs=jobs,
                cluster=cluster,
                progress=progress,
            )
        deliver(result, out, force=force, as_json=as_json)
    return exit_code(result.level, fail_on)
