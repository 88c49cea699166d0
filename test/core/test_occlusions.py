import numpy as np
from pytest import approx

from support import flights
from support.flights import START, oracle, scored, series, stamps, state
from wm_diag_ros.core.arrays import SECOND
from wm_diag_ros.core.inputs import RESET_COUNT

FLIGHT, STARTS, FRAMES = stamps(20), stamps(19, rate=50), stamps(20, rate=20)
SETTINGS = {'target.topic': 'target'}


def seen_except(*spans):
    time = (FRAMES - START) / SECOND
    kept = FRAMES[~np.any([(time > a + 1e-6) & (time < b - 1e-6) for a, b in spans], axis=0)]
    return series(kept, flights.target(kept))


def test_d3_has_one_value_an_occlusion_and_missed_frames_are_none():
    target = seen_except((3, 4), (6, 6.4), (10, 13))
    found = scored([oracle(STARTS, target_off=0.5)], SETTINGS, state=state(FLIGHT), target=target)
    result = found[0]['m']
    assert [(one.time, one.duration) for one in result.occlusions] == [(4, 1), (13, 3)]
    assert (result.d3.value, result.d3.n) == (approx(0.5), 2)
    assert [(band.seconds, band.n) for band in result.d3_by_length] == [(1, 1), (4, 1)]
    assert result.d1b.value == approx(0.5, abs=1e-3)


def test_the_baselines_are_a_fitted_line_and_the_last_sighting():
    target = seen_except((3, 4))
    result = scored([oracle(STARTS, target_off=0)], SETTINGS, state=state(FLIGHT), target=target)[0]
    window = FRAMES[40:61]
    line = np.polyfit((window - START) / SECOND, flights.target(window), 1).T @ [4, 1]
    truth = flights.target(FRAMES[80])
    assert result['m'].d3.baseline == approx(np.linalg.norm(line - truth))
    assert result['m'].d3.hold == approx(np.linalg.norm(flights.target(FRAMES[60]) - truth))


def test_the_guard_passes_over_a_prediction_that_has_seen_the_target():
    batch = oracle(STARTS, target_off=1.0)
    batch.target_position[STARTS > START + 3.85 * SECOND] -= [0, 0, 1]
    streams = {'state': state(FLIGHT), 'target': seen_except((3, 4))}
    assert scored([batch], SETTINGS, **streams)[0]['m'].d3.value == approx(0)
    assert scored([batch], {**SETTINGS, 'target.guard': 0.2}, **streams)[0]['m'].d3.value == approx(
        1
    )


def test_nan_observations_hide_the_target_too():
    target = series(FRAMES, flights.target(FRAMES))
    target.values[61:80] = np.nan
    found = scored([oracle(STARTS, target_off=0)], SETTINGS, state=state(FLIGHT), target=target)
    assert [one.duration for one in found[0]['m'].occlusions] == [1]


def test_an_occlusion_across_a_break_is_not_scored_and_an_endless_one_is_lost():
    samples = state(FLIGHT)
    samples.values[350:, RESET_COUNT] = 1
    target = seen_except((3, 5), (15, 99))
    found, engine = scored([oracle(STARTS, target_off=0)], SETTINGS, state=samples, target=target)
    assert found['m'].d3 is None
    assert (engine.log.occlusions, engine.log.targets_lost) == (1, 1)


def test_a_target_in_the_body_frame_is_placed_by_the_pose_at_its_stamp():
    target = seen_except((3, 4))
    for row, stamp in enumerate(target.stamp):
        towards = target.values[row] - flights.position(stamp)
        target.values[row] = flights.matrix(*flights.angles(stamp)).T @ towards
    settings = {**SETTINGS, 'target.frame': 'body'}
    found = scored([oracle(STARTS, target_off=0.25)], settings, state=state(FLIGHT), target=target)
    assert found[0]['m'].d3.value == approx(0.25)


def test_a_target_on_another_clock_is_named():
    target = seen_except((3, 4))
    target.stamp = target.stamp + 3600 * SECOND
    result = scored([oracle(STARTS, target_off=0)], SETTINGS, state=state(FLIGHT), target=target)[0]
    assert result['m'].d3 is None
    assert 'clocks do not overlap' in result['m'].problems[0].text
