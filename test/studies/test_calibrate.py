import numpy as np
from pytest import approx

from support import flights
from support.cli import audit, wm_diag
from support.data import PX4_FLIGHT, shared_data
from support.ros import needs_ros, running
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.files import load_settings
from wm_diag_ros.studies.calibrate import calibrate

MODEL = ('--model', 'constant-velocity')


def hours_of_errors(hours, seed):
    stamp = flights.stamps(hours * 3600, rate=5)
    batch = flights.oracle(stamp, steps=2, dt=0.2)
    size = np.random.default_rng(seed).lognormal(-3, 0.5, len(stamp) // 10).repeat(10)
    batch.position[..., 2] += size[:, None, None] * [1, 2]
    return flights.scored([batch], state=flights.state(stamp))[1].evidence()


def test_on_long_flights_the_rate_holds_on_blocks_that_were_not_fitted():
    result = calibrate('m', hours_of_errors(4, seed=0), Settings(), per_hour=10)
    assert result.supported
    assert 1 <= result.alarms_in_check <= 10 * result.hours_checked
    assert result.hours_checked == approx(4 / 3, rel=0.02)


def written(tmp_path, *more):
    done = wm_diag('calibrate', PX4_FLIGHT, *more, *MODEL, '--out', tmp_path / 'limits.yaml')
    assert (done.code, 'too short to support a rate of 1 an hour' in done.err) == (0, True)
    return tmp_path / 'limits.yaml'


def test_the_audit_takes_the_file(tmp_path):
    file = written(tmp_path)
    assert 0.3 < load_settings(file).limits.d2.warn < 2
    assert audit(PX4_FLIGHT, *MODEL, '--config', file)['level'] == 'ok'
    spoiled = audit(PX4_FLIGHT, *MODEL, '--config', file, settings={'inject.drift': 0.08})
    assert 'limits.d2' in [one['code'] for one in spoiled['models'][MODEL[1]]['problems']]


def test_it_can_only_make_the_product_stricter(tmp_path):
    file = written(tmp_path, '--set', 'limits.d4.warn=0.015')
    assert load_settings(file).limits.d4.warn == 0.015
    assert audit(PX4_FLIGHT, '--model', 'hold', '--config', file)['level'] == 'error'
    assert (
        audit(PX4_FLIGHT, *MODEL, '--config', file, settings={'inject.drift': 0.01})['level']
        != 'ok'
    )


def test_limits_from_two_flights_pass_a_third(tmp_path):
    file = written(tmp_path, shared_data('px4_sitl/velocity_steps'))
    assert 0.3 < load_settings(file).limits.d2.warn < 1
    assert audit(shared_data('px4_sitl/ekf_reset'), *MODEL, '--config', file)['level'] == 'ok'


@needs_ros
def test_the_monitor_takes_the_file(tmp_path):
    with running('monitor', ros_args=['--params-file', str(written(tmp_path))]) as monitor:
        monitor.wait_for_output('inputs STALE')
    assert monitor.exit_code == 0
