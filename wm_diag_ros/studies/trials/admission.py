"""Success admits a model and open-loop error ranks it. Neither is inferred from the other."""

from __future__ import annotations

import math

from wm_diag_ros.diagnosis.findings import Finding
from wm_diag_ros.studies.trials.result import MIN_TRIALS, Comparison, Environment, OpenLoop

Audits = dict[str, OpenLoop]

_NO_ROOM_ABOVE = 0.95
_PROMISING_GAIN = 0.1
_SAME_FLIGHTS_TOLERANCE = 0.05


def admit_and_rank(name: str, environment: Environment, audits: Audits, min_success: float) -> None:
    """Fills in the environment's admitted arms, its ranking by D2 and its findings."""
    arms = environment.arms
    if any(arm.n < MIN_TRIALS for arm in arms.values()):
        environment.notes.append(f'Under {MIN_TRIALS} trials no arm is admitted or ranked.')
        return
    beaten = {
        one.against if one.winner == one.arm else one.arm
        for one in environment.comparisons
        if one.winner
    }
    # A noisier comparison must not let in an arm that succeeds less often than a beaten one.
    bar = max((arms[key].rate for key in beaten), default=-1.0)
    for arm in arms.values():
        arm.admitted = arm.rate > bar and arm.ci95[0] > min_success
    ranking = sorted((key for key in audits if arms[key].admitted), key=lambda key: audits[key].d2)
    environment.ranking = ranking
    if ranking[1:] and not _clearly_lower(audits[ranking[0]], audits[ranking[1]]):
        environment.notes.append(f'D2 does not clearly put {ranking[0]} ahead of {ranking[1]}.')
    for one in environment.comparisons:
        if one.arm in audits and one.against in audits:
            _weigh(name, environment, one, audits)


def _clearly_lower(lower: OpenLoop, higher: OpenLoop) -> bool:
    """As if the audits were independent, which is cautious where they share flights."""
    if not (lower.ci95 and higher.ci95):
        return False
    return higher.d2 - lower.d2 > math.hypot(lower.ci95[1] - lower.d2, higher.d2 - higher.ci95[0])


def _weigh(name: str, environment: Environment, one: Comparison, audits: Audits) -> None:
    accurate, other = sorted((one.arm, one.against), key=lambda arm: audits[arm].d2)
    rate, other_rate = environment.arms[accurate].rate, environment.arms[other].rate
    if not _clearly_lower(audits[accurate], audits[other]):
        if one.winner:
            environment.notes.append(
                f'D2 does not tell {accurate} from {other}, and success does. '
                'Look at D3, the probes and the planner.'
            )
    elif one.winner == accurate:
        return
    elif not one.winner and other_rate >= _NO_ROOM_ABOVE:
        environment.notes.append(
            f'{accurate} has the lower D2, but {other} leaves no room to succeed more often. '
            'Fly a harder task.'
        )
    elif rate - other_rate >= _PROMISING_GAIN:
        environment.notes.append(
            f'{accurate} has a lower D2 than {other} and may succeed more often. Fly more trials.'
        )
    else:
        evidence = (
            f'{accurate} predicts better than {other} (D2 {audits[accurate].d2:.3g} m against '
            f'{audits[other].d2:.3g} m), but in environment {name} it succeeds '
            f'{"less often" if one.winner else "not clearly more often"}: '
            f'{rate:.1%} against {other_rate:.1%}.'
        )
        environment.findings.append(Finding.of('objective', evidence))


def audit_notes(audits: Audits, arms: list[str]) -> list[str]:
    """What makes the audits a poor ground for ranking the arms."""
    notes = [f'{arm} has no audit, and is not ranked.' for arm in arms if arm not in audits]
    for arm, audit in audits.items():
        if audit.level in ('error', 'stale'):
            notes.append(f'The audit of {arm} has the level {audit.level}. Read it first.')
        if not audit.ci95:
            notes.append(f'The audit of {arm} is too short for an interval, so it names no fault.')
    baselines = [audit.baseline for audit in audits.values() if math.isfinite(audit.baseline)]
    if baselines and max(baselines) > (1 + _SAME_FLIGHTS_TOLERANCE) * min(baselines):
        notes.append(
            f"The audits are of different flights: D2's baseline runs from {min(baselines):.3g} "
            f'to {max(baselines):.3g} m. An easier flight lowers D2, whatever the model.'
        )
    return notes
