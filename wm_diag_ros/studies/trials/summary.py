"""The rates and the verdict of one environment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from wm_diag_ros.core.statistics import mean, median, p95
from wm_diag_ros.studies.trials.intervals import FEW_SEEDS, paired_intervals, wilson
from wm_diag_ros.studies.trials.pairing import Arms
from wm_diag_ros.studies.trials.result import (
    MIN_TRIALS,
    Arm,
    Comparison,
    Environment,
    NoiseFloor,
    Rate,
    Steps,
)
from wm_diag_ros.studies.trials.trial import FAILURE_CODES, UNSPECIFIED, Trial


def summarise(trials: Arms, step: Callable[[], None] = lambda: None) -> Environment:
    """Compares paired arms, of which the first is the baseline. `step` follows each pair."""
    arms = {name: _arm(flown) for name, flown in trials.items()}
    baseline, *others = arms
    challenger = max(others, key=lambda name: arms[name].rate, default=None)
    # Beating the baseline is not enough: a repair must also beat its control.
    pairs = [(name, baseline) for name in others]
    pairs += [(challenger, name) for name in others if challenger and name != challenger]
    comparisons = []
    for arm, against in pairs:
        comparisons.append(_compare(trials[arm], trials[against]))
        step()
    headline = next((one for one in comparisons if one.arm == challenger), None)
    seeds = len({trial.training_seed for trial in trials[baseline]})
    winner, reason = _verdict(arms, comparisons)
    result = Environment(
        arms=arms,
        challenger=challenger,
        difference=headline.difference if headline else None,
        ci95=headline.ci95 if headline else None,
        winner=winner,
        reason=reason,
        training_seeds=seeds,
        indicative=seeds <= FEW_SEEDS,
        noise_floor=_noise_floor(trials[baseline]),
        comparisons=comparisons,
    )
    result.notes = _notes(result, trials) if others else []
    return result


def _rate(trials: Sequence[Trial]) -> Rate:
    successes, n = sum(trial.success for trial in trials), len(trials)
    return Rate(successes / n, wilson(successes, n), n, successes)


def _rates_by(field: str, trials: Sequence[Trial]) -> dict[str, Rate]:
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        if label := getattr(trial, field):
            groups.setdefault(label, []).append(trial)
    return {label: _rate(groups[label]) for label in sorted(groups)}


def _arm(trials: Sequence[Trial]) -> Arm:
    steps = np.array([one.steps for one in trials if one.success and one.steps is not None], float)
    taken = Steps(len(steps), mean(steps), median(steps), p95(steps)) if len(steps) else None
    codes = Counter(trial.failure_code or UNSPECIFIED for trial in trials if not trial.success)
    return Arm(
        **vars(_rate(trials)),
        steps_to_success=taken,
        failures=dict.fromkeys(FAILURE_CODES, 0) | dict(sorted(codes.items())),
        vehicles=_rates_by('vehicle', trials),
    )


def _compare(arm: Sequence[Trial], against: Sequence[Trial]) -> Comparison:
    differences = np.array([a.success - b.success for a, b in zip(arm, against, strict=True)])
    (low, high), resampled = paired_intervals(
        differences,
        [trial.training_seed for trial in arm],
        [trial.evaluation_seed for trial in arm],
        [trial.episode_id for trial in arm],
    )
    decided = len(arm) >= MIN_TRIALS and not low <= 0 <= high
    return Comparison(
        arm=arm[0].arm,
        against=against[0].arm,
        difference=float(differences.mean()),
        ci95=(low, high),
        bootstrap_ci95=resampled,
        only_arm_succeeded=int((differences > 0).sum()),
        only_against_succeeded=int((differences < 0).sum()),
        winner=(arm if low > 0 else against)[0].arm if decided else None,
    )


def _verdict(arms: dict[str, Arm], comparisons: Sequence[Comparison]) -> tuple[str | None, str]:
    best = max(arms, key=lambda name: arms[name].rate)
    if not comparisons:
        return None, 'there is only one arm'
    if arms[best].n < MIN_TRIALS:
        return None, f'{arms[best].n} trials an arm, and it takes {MIN_TRIALS}'
    for one in comparisons:
        if best in (one.arm, one.against) and not one.winner:
            return None, f'the interval of {one.arm} against {one.against} spans 0'
    return best, 'it beats every other arm beyond the interval'


def _noise_floor(baseline: Sequence[Trial]) -> NoiseFloor | None:
    for across in ('training_seed', 'evaluation_seed'):
        rates = {seed: one.rate for seed, one in _rates_by(across, baseline).items()}
        # With a seed for each episode the range is all or nothing, and says nothing.
        if 1 < len(rates) < len(baseline):
            return NoiseFloor(across, max(rates.values()) - min(rates.values()), rates)
    return None


def _notes(result: Environment, trials: Arms) -> list[str]:
    notes = []
    if result.indicative:
        seeds = f'{result.training_seeds} training seed{"s" * (result.training_seeds > 1)}'
        notes.append(f'With {seeds} the intervals are only indicative: retraining may differ more.')
    floor = result.noise_floor.range if result.noise_floor else 0
    for one in result.comparisons:
        if one.winner and abs(one.difference) <= floor:
            notes.append(f'{one.arm} differs from {one.against} by no more than the noise floor.')
        if not one.only_arm_succeeded + one.only_against_succeeded:
            notes.append(
                f'{one.arm} and {one.against} agree on every trial. The interval is how far '
                'they could differ unseen.'
            )
    episodes = zip(*trials.values(), strict=True)
    if mixed := sum(len({trial.vehicle for trial in episode}) > 1 for episode in episodes):
        notes.append(
            f'In {mixed:,} episodes the arms flew different vehicles, which may be what differs.'
        )
    return notes
