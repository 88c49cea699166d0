"""Trials lined up so that each arm's i-th is the same episode."""

from __future__ import annotations

from collections.abc import Sequence

from wm_diag_ros.errors import InputError
from wm_diag_ros.studies.trials.trial import Trial

Arms = dict[str, list[Trial]]
Key = tuple[str, ...]

_KEY = ('training_seed', 'evaluation_seed', 'episode_id')
_KEYS_SHOWN = 3


def pair(trials: Sequence[Trial]) -> dict[str, Arms]:
    """By environment, then by arm. The arms keep the order in which they first appear."""
    names = list(dict.fromkeys(trial.arm for trial in trials))
    environments: dict[str, Arms] = {}
    for trial in trials:
        arms = environments.setdefault(trial.environment or 'default', {})
        arms.setdefault(trial.arm, []).append(trial)
    return {
        environment: _lined_up(environment, {name: arms.get(name, []) for name in names})
        for environment, arms in environments.items()
    }


def _lined_up(environment: str, arms: Arms) -> Arms:
    # The vehicle tells trials apart only where an episode was flown on several.
    repeats = any(len({_key(one, _KEY) for one in arm}) < len(arm) for arm in arms.values())
    fields = (*_KEY, 'vehicle') if repeats else _KEY
    keyed = {name: _by_key(arm, fields) for name, arm in arms.items()}
    baseline, *others = keyed
    for other in others:
        differences = [
            f'{lacking!r} lacks {len(extra):,} that {having!r} has: {_listed(extra, fields)}'
            for having, lacking in ((baseline, other), (other, baseline))
            if (extra := [one for key, one in keyed[having].items() if key not in keyed[lacking]])
        ]
        if differences:
            raise InputError(
                f'The arms did not fly the same trials in environment {environment!r}. '
                f'{". ".join(differences)}. Fly the missing trials, or give paired trials the '
                'same seeds and episode_id. A trial that crashed counts as a failure.'
            )
    order = sorted(keyed[baseline])
    return {name: [arm[key] for key in order] for name, arm in keyed.items()}


def _key(trial: Trial, fields: Key) -> Key:
    return tuple(getattr(trial, field) for field in fields)


def _by_key(arm: Sequence[Trial], fields: Key) -> dict[Key, Trial]:
    found: dict[Key, Trial] = {}
    for trial in arm:
        if (key := _key(trial, fields)) in found:
            raise InputError(
                f'Arm {trial.arm!r} has a duplicate trial: {_listed([found[key], trial], fields)}. '
                'Remove one, or tell them apart by episode_id, evaluation_seed, training_seed or '
                'environment.'
            )
        found[key] = trial
    return found


def _listed(trials: Sequence[Trial], fields: Key) -> str:
    described = [
        ', '.join(f'{field} {value}' for field in fields if (value := getattr(trial, field)))
        + f' ({trial.place})'
        for trial in trials[:_KEYS_SHOWN]
    ]
    return '; '.join(described) + (' and more' if len(trials) > _KEYS_SHOWN else '')
