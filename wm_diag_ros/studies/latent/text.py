"""A latent model's result, in the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from wm_diag_ros.report.result import Result
from wm_diag_ros.report.terminal import labelled, remarks, table
from wm_diag_ros.studies.latent.result import RESULT_FILE, LatentResult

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


def show_latent(out: Console, result: LatentResult) -> None:
    """Prints the figures, the errors by dimension and the findings."""
    out.print(Text(result.file, 'bold'), soft_wrap=True)
    training = result.decoder
    rows = [
        (name, f'{size["episodes"]:,} episodes, {size["transitions"]:,} transitions')
        for name, size in result.splits.items()
    ]
    fitted = f'epoch {training.best_epoch} of {training.epochs}, seed {training.seed}'
    rows.append(('decoder', f'{result.hashes["decoder"][:12]}; {fitted}, on {training.device}'))
    rows.append(('normalisation', result.hashes['normalisation'][:12]))
    out.print(labelled(rows))

    figures = table(['', 'squared error over variance'], ['value', '95% interval'])
    for key, name, meaning, needs in _FIGURES:
        if (value := getattr(result, key)) is None:
            figures.add_row(name, meaning, '-', f'no {needs}', style='dim')
        else:
            spread = ' to '.join(f'{end:.3g}' for end in result.ci95[key] or ())
            figures.add_row(name, meaning, f'{value:.3g}', spread or '-')
    dimensions = table(['dimension'], ['E_repr', 'E_pred', 'linear probe', 'its R2'])
    for name, one in result.dimensions.items():
        errors = (f'{error:.3g}' for error in (one.e_repr, one.e_pred, one.linear_probe))
        dimensions.add_row(name, *errors, f'{one.linear_r2:.2f}')
    for part in (figures, dimensions, labelled(remarks(result.findings, result.notes))):
        if part.row_count:
            out.print()
            out.print(part)


class LatentOutput(Result):
    """The result of `wm-diag latent`, to be printed or saved."""

    files = (RESULT_FILE,)

    def show(self, console: Console) -> None:
        """Prints it on this rich console."""
        show_latent(console, self._data)
