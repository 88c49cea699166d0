"""A name must be true: undoing that fault, at the stated size, removes the stated share."""

import numpy as np
import pytest
from pytest import approx

import wm_diag_ros as wm
from support.data import PX4_FLIGHT
from support.models import Straight
from wm_diag_ros.core.frames import turned, yaw_of

AHEAD = 0.02 * np.arange(1, 31)[:, None]


def audited(spoil=None, flight=PX4_FLIGHT, dt=0.02):
    result = wm.audit(flight, {'m': Straight(spoil, dt)})
    return result.models['m'], (result.to_frame()['error_last'] ** 2).mean()


def moves(change):
    def spoil(out, query, part):
        out.position = query.position + change(out.position - query.position, query)

    return spoil


@pytest.mark.parametrize(
    ('fault', 'added', 'undo'),
    [
        ('drift', lambda x: x + 0.7 * AHEAD, lambda x, f: x - f.size * AHEAD / 0.02 * f.axis),
        (
            'acceleration_bias',
            lambda x: x - AHEAD**2,
            lambda x, f: x - f.size * AHEAD**2 / 2 * f.axis,
        ),
        ('frame', lambda x: x + 0.2, lambda x, f: x - f.size * np.array(f.axis)),
        ('scale', lambda x: 1.5 * x, lambda x, f: x / f.size),
        ('scale', lambda x: 0.3 * x, lambda x, f: x / f.size),
    ],
)
def test_the_share_is_what_undoing_removes(fault, added, undo):
    result, before = audited(moves(lambda moved, query: added(moved)))
    (finding,) = result.findings
    _, after = audited(moves(lambda moved, query: undo(added(moved), finding)))
    assert (finding.fault, finding.share) == (fault, approx(1 - after / before, abs=0.01))


@pytest.mark.parametrize(
    ('change', 'words'),
    [
        (lambda x, query: x * [1, -1, 1], 'mirrored in y'),
        (lambda x, query: turned(x, np.pi / 2), 'degrees anticlockwise'),
        (lambda x, query: turned(x, -0.5), 'turned 2'),
        (lambda x, query: x[..., [0, 2, 1]], 'axes exchanged'),
        (lambda x, query: turned(x, -yaw_of(query.orientation_xyzw)), "vehicle's frame"),
    ],
)
def test_mirrored_and_turned_axes_are_frame(change, words):
    (finding,) = audited(moves(change))[0].findings
    assert (finding.fault, words in finding.evidence, finding.since) == ('frame', True, None)
    assert 'frame_id' not in finding.advice  # it is run here, and publishes nothing


def circle(hover_from=99.0):
    t = np.arange(3000) * 0.02
    velocity = (
        np.c_[np.cos(2 * t), np.sin(2 * t), 0 * t] * 1.5 * np.clip(hover_from - t, 1e-9, 1)[:, None]
    )
    return wm.Flight.from_arrays(t=t, position=0.02 * velocity.cumsum(axis=0), velocity=velocity)


@pytest.mark.parametrize('dt', [0.01, 0.1])
@pytest.mark.parametrize('flight', [PX4_FLIGHT, circle()])
def test_the_baseline_is_told_of_no_fault(flight, dt):
    result, _ = audited(None, flight, dt)
    assert (result.level, result.findings) == ('ok', [])


def test_a_hover_is_no_onset_and_nor_is_its_end():
    def short(out, query, part):
        out.position = query.position + 0.5 * (out.position - query.position) + 0.06 * part

    for flight in circle(hover_from=50), PX4_FLIGHT:
        findings = audited(short, flight)[0].findings
        assert {one.fault: one.since for one in findings} == {'scale': None, 'drift': None}


def test_what_cannot_be_undone_is_not_named():
    result = wm.audit(PX4_FLIGHT, 'hold').models['hold']
    assert (result.findings, 'hardly move' in result.notes[0]) == ([], True)


@pytest.mark.parametrize(
    'error', [1e-3 * np.exp(24 * AHEAD), 2 * AHEAD**3, 0.3 * np.sin(12 * AHEAD)]
)
def test_an_error_of_no_known_shape_gets_no_name_and_being_everywhere_no_spot(error):
    result, _ = audited(moves(lambda moved, query: moved + error))
    assert (result.level != 'ok', result.findings, result.weak_spots) == (True, [], [])


def test_a_model_that_diverges_is_not_told_of_a_scale():
    found = audited(moves(lambda moved, query: moved * np.exp(3 * AHEAD)))[0].findings
    assert 'scale' not in {one.fault for one in found}


@pytest.mark.parametrize(('share', 'named'), [(1, ['frame']), (0, [])])
def test_moves_in_place_of_positions_are_told_from_no_answer(share, named):
    def spoil(out, query, part):
        out.position = share * (out.position - query.position)

    found = audited(spoil)[0].findings
    assert [one.fault for one in found if 'add the position' in one.evidence] == named


def test_a_sluggish_start_is_no_time_offset():
    lag = 0.1 * (1 - np.exp(-AHEAD / 0.15))
    assert audited(moves(lambda moved, query: moved - lag * query.velocity))[0].findings == []


def test_a_model_that_starts_from_rest_is_told_that_and_no_other_fault():
    result = wm.audit(PX4_FLIGHT, 'physics', {'inject.ignore_velocity': True}).models['physics']
    assert (result.findings, 'starting velocity' in result.notes[0]) == ([], True)


def test_only_a_model_that_draws_samples_is_told_of_its_temperature():
    def noisy(samples):
        def spoil(out, query, part):
            noise = query.rng.normal(0, 0.05, (len(query), samples, 30, 3))
            out.position = out.position[:, None] + noise.cumsum(axis=2)

        return audited(spoil)[0].findings[0]

    assert [('temperature' in noisy(n).advice, noisy(n).fault) for n in (1, 2)] == [
        (False, 'jitter'),
        (True, 'jitter'),
    ]


def test_a_model_is_not_blamed_for_an_input_that_it_was_not_given():
    t = np.arange(500) * 0.02
    rate = np.where(t[:, None] < 1, np.nan, np.ones(3) * 0.01)
    flight = wm.Flight.from_arrays(t=t, position=np.outer(t, [1, 0, 0]), angular_velocity=rate)

    def keeps_rate(out, query, part):
        out.angular_velocity = query.angular_velocity + 0 * part

    def fails_at_times(out, query, part):
        out.position[query.stamp == 500_000_000] = np.nan

    excused, blamed = (audited(spoil, flight)[0] for spoil in (keeps_rate, fails_at_times))
    assert (excused.level, excused.coverage.unscored['no_input']) == ('ok', 50)
    assert (blamed.level, blamed.coverage.unscored['non_finite']) == ('error', 1)
