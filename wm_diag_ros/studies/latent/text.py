"""A latent model's result, in the terminal and as a notebook's chart."""

from __future__ import annotations

import numpy as np
from rich.console import Console
from rich.text import Text

from wm_diag_ros.report.html.charts import GREY, marker
from wm_diag_ros.report.sketch import line_sketch
from wm_diag_ros.report.terminal import Columns, labelled, level_text, remarks
from wm_diag_ros.studies.latent.result import Alignment, Evaluation, Step

_FIGURES = (
    ('e_repr', 'E_repr', 'real encodings, decoded', ''),
    ('e_pred', 'E_pred', 'predicted latents, decoded', ''),
    ('e_excess', 'E_excess', 'what predicting adds', ''),
    ('latent_drift', 'latent drift', 'predicted against real, no decoder', ''),
    ('linear_probe', 'linear probe', 'real encodings, read linearly', ''),
    ('e_shuffled', 'shuffled', 'E_pred under shuffled actions', 'shuffled_latent'),
    ('e_hold', 'hold', 'baseline', 'current_state'),
    ('e_constant_velocity', 'constant velocity', 'baseline', 'previous_state'),
)
_LACKING = {'e_shuffled': 'shuffled_rollout', 'e_constant_velocity': 'start after frame 0'}
_CURVES = {
    'e_repr': 'E_repr',
    'e_pred': 'E_pred',
    'e_excess': 'E_excess',
    'latent_drift': 'latent drift',
    'e_shuffled': 'shuffled',
    'e_hold': 'hold',
    'e_constant_velocity': 'constant velocity',
}
_MOST_STEPS_SHOWN = 12


def show_latent(out: Console, found: Evaluation) -> None:
    """Prints the level, the figures, the errors by step and by dimension, and the findings."""
    result = found.figures
    out.print(Text.assemble(level_text(found.level), ' ', (result.file, 'bold')), soft_wrap=True)
    for reason in found.reasons:
        out.print(reason)
    training, unit = result.decoder, 'encodings' if found.history else 'transitions'
    rows = [
        (name, f'{size["episodes"]:,} episodes, {size["transitions"]:,} {unit}')
        for name, size in result.splits.items()
    ]
    if found.history:
        rows.append(('history', f'{found.history}; encodings begin at frame {found.history - 1}'))
    fitted = f'epoch {training.best_epoch} of {training.epochs}, seed {training.seed}'
    rows.append(('decoder', f'{result.hashes["decoder"][:12]}; {fitted}, on {training.device}'))
    rows.append(('normalisation', result.hashes['normalisation'][:12]))
    out.print(labelled(rows))

    figures = Columns(
        ['step 1' if found.history else '', 'squared error over variance'],
        ['value', '95% interval'],
    )
    for key, name, meaning, needs in _FIGURES:
        if (value := getattr(result, key)) is None:
            lacking = _LACKING[key] if found.history else needs
            figures.add_row(name, meaning, '-', f'no {lacking}', style='dim')
        else:
            spread = ' to '.join(f'{end:.3g}' for end in result.ci95[key] or ())
            figures.add_row(name, meaning, f'{value:.3g}', spread or '-')
    dimensions = Columns(['dimension'], ['E_repr', 'E_pred', 'linear probe', 'its R2'])
    for name, one in result.dimensions.items():
        errors = (f'{error:.3g}' for error in (one.e_repr, one.e_pred, one.linear_probe))
        dimensions.add_row(name, *errors, f'{one.linear_r2:.2f}')
    parts = [figures, *([_by_step(found.steps)] if len(found.steps) > 1 else []), dimensions]
    parts += [_by_frame(found.alignment)] if found.alignment else []
    said = remarks(result.findings, result.notes)
    for part in (*parts, *([labelled(said)] if said else [])):
        out.print()
        out.print(part)


def _by_step(steps: list[Step]) -> Columns:
    keys = [key for key in _CURVES if key in steps[0].means]
    made = Columns([], ['step', 'rollouts', *(_CURVES[key] for key in keys)])
    for index in sorted({*np.linspace(0, len(steps) - 1, _MOST_STEPS_SHOWN).round().astype(int)}):
        values = (f'{steps[index].means[key]:.3g}' for key in keys)
        made.add_row(str(index + 1), f'{steps[index].rollouts:,}', *values)
    return made


def _by_frame(alignment: Alignment) -> Columns:
    made = Columns(['alignment: error against'], ['frame before', 'stated frame', 'frame after'])
    for name, errors in (
        ('state, from encodings', alignment.latent),
        ('encodings, from step 1', alignment.rollout),
    ):
        made.add_row(name, *([f'{error:.3g}' for error in errors] if errors else ['too short'] * 3))
    return made


def step_sketch(found: Evaluation) -> str:
    """The decoded errors and the baselines against the step, as a small SVG."""
    if len(found.steps) < 2:
        return ''
    curves = found.curves()
    colours = [marker(0)['color'], marker(1)['color'], GREY, marker(2)['color']]
    keys = 'e_pred', 'e_repr', 'e_hold', 'e_constant_velocity'
    steps = np.arange(1.0, len(found.steps) + 1)
    lines = [
        (_CURVES[key], colour, steps, np.array(curves[key]))
        for key, colour in zip(keys, colours, strict=True)
        if key in curves
    ]
    # Constant velocity grows without bound, and would flatten the rest.
    top = max(1e-9, *(max(curves[key]) for key in keys[:3]))
    return line_sketch(lines, 'squared error over variance', top, len(steps), f'step {len(steps)}')
