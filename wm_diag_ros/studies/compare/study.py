"""Two sides, model by model."""

from __future__ import annotations

from wm_diag_ros.errors import InputError
from wm_diag_ros.settings.schema import Vehicle
from wm_diag_ros.studies.compare.evidence import compare_flights, refuse_other_lead
from wm_diag_ros.studies.compare.folders import THE_MODEL, Audited, Side, differing
from wm_diag_ros.studies.compare.probes import Probes, compare_probes
from wm_diag_ros.studies.compare.result import (
    FAILING,
    VERDICTS,
    Comparison,
    Difference,
    ModelComparison,
    figures,
)
from wm_diag_ros.studies.compare.verdict import judge, mark_changes, reference_of

_BASELINES = ('constant-velocity', 'hold')
_NOT_THE_MEASURE = (*THE_MODEL, 'limits.', 'require.', 'regimes.', 'prediction.topics', 'horizon')


def compare(before: Side, after: Side, reference: str | None = None) -> Comparison:
    """The verdict on each model, and on all."""
    models: dict[str, ModelComparison] = {}
    baselines: dict[str, dict[str, Difference]] = {}
    notes = _one_sided(before, after)
    if before.audit and after.audit:
        for old, new in _matched(before.audit, after.audit, reference).items():
            models[old] = ModelComparison(old, new)
            baselines[old] = _compare_model(before.audit, after.audit, models[old])
        notes += _audit_notes(before.audit, after.audit, models)
    if before.probes and after.probes:
        notes += _add_probes(before.probes, after.probes, models)
    if not models:
        raise InputError(
            f'{before.folder} and {after.folder} have nothing to compare. {" ".join(notes)}'
        )
    if reference and (reference not in models or len(models) < 2 or not models[reference].evidence):
        raise InputError(
            f'--reference {reference} must be scored in both audits, beside the model to judge. '
            f'Before has: {", ".join(models)}.'
        )

    reference = reference or _untouched(models)
    judged = [name for name in models if name != reference]
    mark_changes([models[name].evidence for name in judged])
    references = {
        name: reference_of(None, found) for name, found in baselines.items() if not reference
    }
    if reference:
        references = dict.fromkeys(judged, reference_of(reference, models[reference].evidence))
        judged += [reference] * bool(models[reference].losses)
    for name, one in models.items():
        judge(one, references.get(name))
    name = min(judged, key=lambda name: VERDICTS.index(models[name].verdict))
    decisive = models[name]
    if decisive.verdict not in FAILING:
        for other in judged:
            _refuse_if_unjudged(models[other])
    checked = references.get(name)
    return Comparison(
        before=str(before.folder),
        after=str(after.folder),
        verdict=decisive.verdict,
        model=name,
        reason=decisive.reason,
        paired=decisive.paired,
        evidence=decisive.evidence,
        reference=checked if checked and checked.evidence else None,
        opposite_orders=decisive.opposite_orders,
        models=models,
        notes=notes,
    )


def _one_sided(before: Side, after: Side) -> list[str]:
    return [
        f'Only {(before if old else after).folder} holds {file}, so it is not compared.'
        for file, old, new in (
            ('report.json', before.audit, after.audit),
            ('probes.json', before.probes, after.probes),
        )
        if bool(old) != bool(new)
    ]


def _matched(before: Audited, after: Audited, reference: str | None) -> dict[str, str | None]:
    """By name. A lone model on each side, references apart, may have changed its name."""
    matched = {name: name if name in after.models else None for name in before.models}
    shared = {name for name in (reference, *_BASELINES) if name and matched.get(name)}
    old, new = ([name for name in side.models if name not in shared] for side in (before, after))
    if len(old) == len(new) == 1:
        matched[old[0]] = new[0]
    return matched


def _compare_model(
    before: Audited, after: Audited, result: ModelComparison
) -> dict[str, Difference]:
    if result.after is None:
        result.losses.append(f'it is gone; after has: {", ".join(after.models) or "no model"}')
        return {}
    tolerance = after.settings.get('tolerance') or after.settings.get(
        'vehicle.radius', Vehicle().radius
    )
    old, new = before.models[result.before], after.models[result.after]
    baseline = compare_flights(old, new, result, tolerance)
    was, now = (sum(bool(len(one.stamp)) for one in side) for side in (old, new))
    if now and now * before.recordings < was * after.recordings:
        result.losses.append(
            f'it is scored on {now} of {after.recordings} recordings, '
            f'against {was} of {before.recordings} before'
        )
    # The model itself may be why: it raised, or took its worker down.
    if failed := [path for path in after.failed if path not in before.failed]:
        result.losses.append(f'the audit failed on {", ".join(failed)}')
    return baseline


def _audit_notes(before: Audited, after: Audited, models: dict[str, ModelComparison]) -> list[str]:
    compared = {one.after for one in models.values()}
    notes = [
        f'{name} is new, so it is not judged.' for name in after.models if name not in compared
    ]
    if before.failed:
        notes.append(f'The audit before failed on {", ".join(before.failed)}.')
    if after.level in ('error', 'stale'):
        notes.append(f'The audit after has the level {after.level}. Read it too.')
    return notes + after.missing + _other_settings('audits', before, after)


def _other_settings(what: str, before: Audited | Probes, after: Audited | Probes) -> list[str]:
    changed = differing(before.settings, after.settings)
    listed = '; '.join(
        text for key, text in changed.items() if not key.startswith(_NOT_THE_MEASURE)
    )
    return [f'The {what} have different settings: {listed}.'] if listed else []


def _add_probes(before: Probes, after: Probes, models: dict[str, ModelComparison]) -> list[str]:
    remedy = 'Probe both with the same horizon and dt.'
    refuse_other_lead('the probes', (before.lead, after.lead), remedy)
    names = before.model, after.model
    if not models:
        models[before.model] = ModelComparison(*names)
    owners = [one for one in models.values() if (one.before, one.after) == names]
    if not owners and not set(names) & set(models):
        # Recorded predictions go by another name than the model that was probed.
        owners = [one for name, one in models.items() if name not in _BASELINES]
    if len(owners) != 1:
        raise InputError(
            f'The probes are of {names[0]!r} and then {names[1]!r}, which is not one of the '
            f'audited models ({", ".join(models)}). Compare them in folders of their own.'
        )
    owner = owners[0]
    audited = figures(owner.evidence)
    compare_probes(before, after, owner)
    probed = figures(owner.evidence)[len(audited) :]
    if not audited:
        owner.paired = all(one.paired for one in probed)
    elif (before.model, before.settings) == (after.model, after.settings) and (
        any(one.difference for one in audited) and not any(one.difference for one in probed)
    ):
        owner.notes.append('The audits differ and the probes do not. Were both probed afresh?')
    return _other_settings('probes', before, after)


def _untouched(models: dict[str, ModelComparison]) -> str | None:
    """A model that gave the very same errors, or else a built-in baseline, beside another."""
    scored = {name: one for name, one in models.items() if one.evidence and one.after == name}
    same = [
        name
        for name, one in scored.items()
        if one.paired and not any(figure.difference for figure in figures(one.evidence))
    ]
    for candidates in (same, [name for name in _BASELINES if name in scored]):
        if 0 < len(candidates) < len(models):
            return candidates[0]
    return None


def _refuse_if_unjudged(result: ModelComparison) -> None:
    """No evidence is not `unchanged`."""
    if all(one.change == 'unknown' for one in figures(result.evidence)):
        raise InputError(
            f'There is too little to judge {result.before!r} by. {" ".join(result.notes)} '
            'Audit at least 6 s of flight on each side.'
        )
