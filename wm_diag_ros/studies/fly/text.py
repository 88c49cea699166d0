"""The closed loop, in the terminal."""

from __future__ import annotations

import math
from collections import Counter

from rich.console import Console
from rich.text import Text

from wm_diag_ros.report.terminal import Columns, Row, labelled, level_text
from wm_diag_ros.report.view import Fact, counted
from wm_diag_ros.studies.fly.result import ModelFlights
from wm_diag_ros.studies.trials.result import TrialsResult

HEADINGS = 'task', 'success', '95% interval', 'ceiling', 'to the goal', 'failures'


def rate_rows(flights: ModelFlights) -> list[list[str]]:
    """Under `HEADINGS`."""
    rows = []
    for task, plain in flights.tasks.items():
        for name, one in ((task, plain), ('  perturbed', plain and plain.perturbed)):
            if one:
                low, high = one.ci95
                time = '-' if math.isnan(one.seconds_to_goal) else f'{one.seconds_to_goal:.1f} s'
                success = f'{one.rate:.0%} of {one.n}', f'{100 * low:.0f}-{high:.0%}'
                rows.append([name, *success, f'{one.ceiling:.0%}', time, counted(one.failures)])
    return rows


def facts(flights: ModelFlights) -> list[Fact]:
    """Why it failed, and how long it takes to plan."""
    found, failed = [], flights.episodes_failed
    if failed:
        cause, count = Counter(one.cause for one in failed).most_common(1)[0]
        misled = count if cause == 'model' else len(failed) - count
        found.append(('failures', f'the model misled the planner in {misled} of {len(failed)}'))
        first = next(one for one in failed if one.cause == cause)
        where = f'{first.task}{", perturbed" * first.perturbed}, episode {first.episode}'
        found.append(('example', f'{where}: {first.text}'))
    took, available = 1000 * flights.plan_seconds, 1000 * flights.seconds_available
    found.append(('planning', f'a plan takes {took:.3g} ms, of the {available:.0f} ms available'))
    return [*found, *(('note', note) for note in flights.notes)]


def show_flights(out: Console, name: str, flights: ModelFlights, simulator: str) -> None:
    """One model."""
    title = level_text(flights.level), ' ', (name, 'bold'), f' in the simulator {simulator}'
    out.print(Text.assemble(*title), soft_wrap=True)
    out.print()
    rates = Columns(HEADINGS[:1], HEADINGS[1:-1], HEADINGS[-1:])
    for row in rate_rows(flights):
        rates.add_row(*row)
    out.print(rates)
    out.print()
    problems: list[Row] = [(level_text(one.level), one.text) for one in flights.problems]
    out.print(labelled([*problems, *facts(flights)]))


def winners(trials: TrialsResult) -> list[Fact]:
    """Which of several models is really better at each task, as `wm-diag trials` judges it."""
    return [
        (name, f'{one.winner} is the best' if one.winner else 'none is clearly the best')
        for name, one in trials.environments.items()
    ]


def show_comparison(out: Console, trials: TrialsResult) -> None:
    """The winners."""
    out.print()
    out.print(Text('On the same episodes', 'bold'))
    out.print(labelled(winners(trials)))
