"""Closed-loop trials, in the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from wm_diag_ros.report.result import Result
from wm_diag_ros.report.terminal import Columns, labelled, remarks
from wm_diag_ros.report.view import counted, figure
from wm_diag_ros.studies.trials.result import Environment, OpenLoop, Rate, TrialsResult


def show_trials(out: Console, result: TrialsResult) -> None:
    """Prints the rates, any ranking and the verdict of each environment."""
    for index, (name, environment) in enumerate(result.environments.items()):
        if index:
            out.print()
        out.print(Text(f'Environment {name}', 'bold'), soft_wrap=True)
        out.print(_rates(environment))
        if result.open_loop:
            out.print()
            out.print(_ranks(environment, result.open_loop))
        out.print()
        out.print(labelled(_verdict(environment)))
    if result.notes:
        out.print(labelled(remarks((), result.notes)))


def _rate_cells(one: Rate) -> tuple[str, str, str]:
    low, high = one.ci95
    return f'{one.successes:,} of {one.n:,}', f'{one.rate:.1%}', f'{100 * low:.1f}-{high:.1%}'


def _rates(environment: Environment) -> Columns:
    rates = Columns(['arm'], ['successes', 'rate', '95% interval', 'median steps'], ['failures'])
    for name, arm in environment.arms.items():
        steps = f'{arm.steps_to_success.median:,.10g}' if arm.steps_to_success else '-'
        rates.add_row(name, *_rate_cells(arm), steps, counted(arm.failures))
        for vehicle, rate in arm.vehicles.items():
            rates.add_row(f'  on {vehicle}', *_rate_cells(rate), style='dim')
    return rates


def _ranks(environment: Environment, audits: dict[str, OpenLoop]) -> Columns:
    lead = next(iter(audits.values())).lead
    ranks = Columns(['arm', 'admitted'], [f'D2 at {lead:.3g} s, metres', '95% interval', 'rank'])
    places = {name: str(place) for place, name in enumerate(environment.ranking or (), 1)}
    for name, arm in environment.arms.items():
        audit = audits.get(name)
        ranks.add_row(
            name,
            {True: 'yes', False: 'no', None: '-'}[arm.admitted],
            figure(audit.d2) if audit else '-',
            '-'.join(map(figure, audit.ci95)) if audit and audit.ci95 else '-',
            places.get(name, '-'),
        )
    return ranks


def _verdict(environment: Environment) -> list[tuple[str | Text, str]]:
    rows: list[tuple[str | Text, str]] = [
        ('difference', f'{one.arm} against {one.against}: {one.describe()}')
        for one in environment.comparisons
    ]
    if floor := environment.noise_floor:
        seeds = f'{len(floor.rates):,} {floor.across.replace("_", " ")}s'
        noise = f"{100 * floor.range:.1f} points, the baseline's range across {seeds}"
    else:
        noise = 'unknown: it takes several seeds, with several trials each'
    rows.append(('noise floor', noise))
    if environment.winner:
        caution = ' (only indicative)' if environment.indicative else ''
        rows.append(('winner', f'{environment.winner}{caution}: {environment.reason}'))
    else:
        rows.append(('no winner', environment.reason))
    return rows + remarks(environment.findings, environment.notes)


class TrialsOutput(Result):
    """The result of `wm-diag trials`, to be printed or saved."""

    files = ('trials.json',)

    def show(self, console: Console) -> None:
        """Prints it on this rich console."""
        show_trials(console, self._data)
