"""Real logs (their credits are beside them), and small ones written here."""

import struct

import numpy as np
import pytest
from pyulog import ULog
from recordings.flights import audited, d2, damaged_copies, outcome, series_of, settings_of
from scipy.spatial.transform import Rotation

from support.data import shared_data
from wm_diag_ros.api.load import as_flight
from wm_diag_ros.core.inputs import BODY_RATE, HAS_TILT, ORIENTATION, POSITION, VELOCITY
from wm_diag_ros.errors import InputError
from wm_diag_ros.pipeline.info import describe
from wm_diag_ros.recordings import ulog
from wm_diag_ros.recordings.formats import open_recording

HOVER = 'ulog/log_565_2025-8-26-17-29-22.ulg'
FILE_HEADER = b'ULog\x01\x12\x35\x01' + bytes(8)
MICROSECONDS = 5_000_000 + 100_000 * np.arange(50)


def message(kind, payload):
    return struct.pack('<Hc', len(payload), kind) + payload


def write_ulog(path, **topics):
    """Each topic is its stamps and its fields, as floats or lists of them."""
    formats = subscriptions = data = b''
    for index, (name, (stamps, fields)) in enumerate(topics.items()):
        declared = ''.join(
            f'float[{len(value)}] {key};' if np.ndim(value) else f'float {key};'
            for key, value in fields.items()
        )
        formats += message(b'F', f'{name}:uint64_t timestamp;{declared}'.encode())
        subscriptions += message(b'A', struct.pack('<BH', 0, index) + name.encode())
        values = np.hstack(list(fields.values())).astype('<f4').tobytes()
        data += b''.join(message(b'D', struct.pack('<HQ', index, t) + values) for t in stamps)
    path.write_bytes(FILE_HEADER + formats + subscriptions + data)
    return path


def local_position(stamps=MICROSECONDS):
    valid = dict.fromkeys(('xy_valid', 'z_valid', 'v_xy_valid', 'v_z_valid'), 1)
    motion = {'x': 1, 'y': 2, 'z': -3, 'vx': 0, 'vy': 0, 'vz': 0, 'heading': 0.5}
    return stamps, {**motion, **valid, 'xy_reset_counter': 0}


def old_odometry():
    motion = {'x': 1, 'y': 2, 'z': -3, 'vx': 0.5, 'vy': 0, 'vz': 0, 'q': [0.5**0.5, 0, 0, 0.5**0.5]}
    rates = {'rollspeed': 0.1, 'pitchspeed': 0.2, 'yawspeed': 0.3}
    return MICROSECONDS, {**motion, **rates, 'local_frame': 0, 'velocity_frame': 3}


@pytest.mark.parametrize('flight', ['velocity_steps', 'flight_modes'])
def test_a_log_agrees_with_the_bag_of_its_flight(flight):
    bag = audited(shared_data(f'px4_sitl/{flight}'))
    log = shared_data(f'px4_sitl/{flight}.ulg')
    assert d2(audited(log)) == pytest.approx(d2(bag), rel=0.005)
    position = audited(log, 'state.topic=vehicle_local_position')
    assert d2(position) == pytest.approx(d2(bag), rel=0.05)


@pytest.mark.parametrize(
    'name', [HOVER, 'ulog/mission1.ulg', 'ulog/offboard_hover.ulg', 'ulog/sample_px4_events.ulg']
)
def test_ordinary_logs_need_no_settings(name):
    report = audited(shared_data(name))
    result = report.models['constant-velocity']
    assert report.topics['state'] == 'vehicle_local_position'
    assert (result.level, report.problems) == ('ok', [])
    assert 0.01 < result.d2.value < 0.1


def test_a_log_with_no_flight_is_refused_and_its_dropout_shown():
    # Its land detector says "in the air" for a second, but no position is ever valid.
    path = shared_data('ulog/sample_log_small.ulg')
    with pytest.raises(InputError, match='no state sample has a valid position'):
        audited(path)
    assert '1 dropout(s), 0.03 s' in describe(as_flight(path), settings_of()).notes[0]


@pytest.mark.parametrize(('milliseconds', 'is_loss'), [(15, False), (400, True)])
def test_only_a_long_dropout_is_a_loss(tmp_path, milliseconds, is_loss):
    path = write_ulog(tmp_path / 'a.ulg', vehicle_local_position=local_position())
    path.write_bytes(path.read_bytes() + message(b'O', struct.pack('<H', milliseconds)))
    with open_recording(path) as log:
        assert (len(log.losses), len(log.notes)) == (is_loss, not is_loss)


def test_resets_in_the_air_are_breaks():
    report = audited(shared_data('ulog/mission1.ulg'))
    resets = [one.time for one in report.breaks if one.kind == 'reset']
    assert resets == pytest.approx([6.8, 8.3], abs=0.1)
    assert report.models['hold'].coverage.unscored['break'] == 2


def test_an_invalid_stretch_is_not_scored():
    report = audited(shared_data('ulog/sample_px4_events.ulg'), 'state.score_on_ground=true')
    assert report.flight.dropped == {'state_invalid': 98}
    assert report.models['hold'].coverage.received == 313 - 98


@pytest.mark.parametrize(
    ('name', 'truth'),
    [
        (HOVER, 'vehicle_visual_odometry'),
        ('ulog/offboard_hover.ulg', 'estimator_visual_odometry_aligned_1'),
    ],
)
def test_visual_odometry_serves_as_truth(name, truth):
    report = audited(shared_data(name), f'state.truth_topic={truth}')
    assert report.topics['state'] == 'vehicle_local_position'
    assert 0.01 < report.flight.estimator.drift_max < 0.1
    # The aligned odometry of this log lags the estimate by 30 ms.
    assert [one.code for one in report.problems] == ['truth_delay'] * ('aligned' in truth)


def test_visual_odometry_is_the_state_only_by_name(tmp_path):
    path = write_ulog(tmp_path / 'a.ulg', vehicle_visual_odometry=old_odometry())
    with pytest.raises(InputError, match=r'state\.topic if it is one of: vehicle_visual_odometry'):
        audited(path)
    state = series_of(path, 'state.topic=vehicle_visual_odometry')['state'].values[0]
    assert state[POSITION] == pytest.approx([2, 1, 3])
    assert state[VELOCITY] == pytest.approx([0.5, 0, 0], abs=1e-6)  # forward, facing east
    assert state[BODY_RATE] == pytest.approx([0.1, -0.2, -0.3])


def test_odometry_without_a_reset_counter_yields_to_the_local_position(tmp_path):
    topics = {'vehicle_odometry': old_odometry(), 'vehicle_local_position': local_position()}
    report = audited(write_ulog(tmp_path / 'a.ulg', **topics))
    assert report.topics['state'] == 'vehicle_local_position'


def test_only_an_earlier_and_recent_attitude_is_joined(tmp_path):
    x, y, z, w = Rotation.from_euler('ZYX', [0.4, 0.2, 0.3]).as_quat()
    stamps = MICROSECONDS[10:20] + 1
    path = write_ulog(
        tmp_path / 'a.ulg',
        vehicle_local_position=local_position(),
        vehicle_attitude=(stamps, {'q': [w, x, y, z]}),
        vehicle_angular_velocity=(stamps, {'xyz': [1, 2, 3]}),
    )
    values = series_of(path)['state'].values
    for joined in (HAS_TILT, BODY_RATE):
        assert np.flatnonzero(np.isfinite(values[:, joined][:, 0])).tolist() == list(range(11, 21))
    angles = Rotation.from_quat(values[[0, 11], ORIENTATION]).as_euler('ZYX')
    heading = np.pi / 2 - 0.5
    assert angles == pytest.approx(np.array([[heading, 0, 0], [heading, -0.2, 0.3]]), abs=1e-6)
    assert values[11, BODY_RATE] == pytest.approx([1, -2, -3])


@pytest.mark.parametrize('name', ['ulog/mission1.ulg', HOVER])
def test_commands_are_read_in_the_old_layout_and_the_new(name):
    path = shared_data(name)
    fields = ULog(str(path), ['trajectory_setpoint']).get_dataset('trajectory_setpoint').data
    up = -fields['z' if 'z' in fields else 'position[2]']
    series = series_of(path, action_space='position')
    np.testing.assert_array_equal(series['command'].values[:, 6], up)
    thrust = series_of(path, action_space='body_rate')['command'].values[:, 8]
    assert 0.3 < np.nanmedian(thrust) < 0.55


def test_setpoints_count_as_obeyed_only_in_offboard_mode():
    for name, obeyed in (('offboard_hover', 1), ('mission1', 0)):
        series = series_of(shared_data(f'ulog/{name}.ulg'), action_space='position')
        assert series['mode'].values[:, 0].max() == obeyed


def test_info_counts_every_topic():
    path = shared_data('ulog/mission1.ulg')
    info = describe(as_flight(path), settings_of())
    expected = [len(one.data['timestamp']) for one in ULog(str(path)).data_list]
    assert sorted(one.count for one in info.topics.values()) == sorted(expected)
    assert info.topics['estimator_local_position_3'].type == 'px4_msgs/msg/VehicleLocalPosition'
    assert info.seconds == pytest.approx(43.1, abs=0.3)


def test_batches_are_bounded_and_in_order_and_change_nothing(monkeypatch):
    path = shared_data('ulog/mission1.ulg')
    whole = d2(audited(path))
    monkeypatch.setattr(ulog, 'BATCH_MESSAGES', 50)
    assert d2(audited(path)) == pytest.approx(whole)
    with open_recording(path) as recording:
        batches = list(recording.read({'vehicle_local_position', 'vehicle_rates_setpoint'}))
    times = [np.sort(np.hstack([one.received for one in batch.values()])) for batch in batches]
    assert max(map(len, times)) <= 52
    assert len(np.hstack(times)) == 432 + 2150
    assert (np.diff(np.hstack(times)) >= 0).all()


def test_a_stray_stamp_costs_one_sample(tmp_path):
    stamps = MICROSECONDS.copy()
    stamps[20] = 2**50
    path = write_ulog(tmp_path / 'a.ulg', vehicle_local_position=local_position(stamps))
    info = describe(as_flight(path), settings_of())
    assert (info.seconds, info.flight.dropped) == (4.9, {'lone_stamp': 1})


@pytest.mark.parametrize(
    ('damage', 'said'),
    [
        (lambda data: data[:2_000_000], 'is cut short'),
        (lambda data: data[:1_500_000] + bytes(999) + data[1_500_999:], 'is corrupt'),
    ],
)
def test_damage_is_a_warning_and_nothing_is_printed(tmp_path, capsys, damage, said):
    path = tmp_path / 'a.ULG'
    path.write_bytes(damage(shared_data('ulog/mission1.ulg').read_bytes()))
    report = audited(path)
    assert said in report.problems[0].text
    assert report.models['constant-velocity'].level == 'warn'
    assert report.flight.samples['state'] > 300
    assert capsys.readouterr().out == ''


@pytest.mark.parametrize(
    'content',
    [
        b'',
        b't,x,y,z\n' * 9,
        FILE_HEADER,
        # From this pyulog alone would seek back to the same place for ever.
        FILE_HEADER + message(b'X', bytes(9000)) * 3 + struct.pack('<Hc', 27_008, b'X'),
    ],
    ids=['empty', 'text', 'header', 'circle'],
)
def test_garbage_is_refused(tmp_path, content):
    (path := tmp_path / 'a.ulg').write_bytes(content)
    with pytest.raises(InputError, match=r'a\.ulg'):
        audited(path)


def test_cut_and_corrupted_logs_give_a_result_or_an_error(tmp_path, capsys):
    content = shared_data('px4_sitl/velocity_steps.ulg').read_bytes()[:700_000]
    outcomes = {outcome(tmp_path / 'a.ulg', data) for data in damaged_copies(content, 40)}
    assert outcomes == {'result', 'error'}
    assert capsys.readouterr().out == ''
