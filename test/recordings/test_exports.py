"""Tables as other tools export them. The vehicle flies a known circle, nose first."""

import numpy as np
import pytest
from recordings.flights import series_of

from support.cli import audit, wm_diag
from support.data import shared_data

T = np.arange(150) * 0.02
ZERO, ONE = 0 * T, 0 * T + 1
POSITION = np.c_[np.cos(T), np.sin(T), ONE]
VELOCITY = np.c_[-np.sin(T), np.cos(T), ZERO]
XYZW = np.c_[ZERO, ZERO, np.sin(T / 2 + np.pi / 4), np.cos(T / 2 + np.pi / 4)]
FORWARD = np.c_[ONE, ZERO, ZERO]
NANOSECONDS = 1772724277911627531 + np.arange(150) * 20_000_000
CIRCLE_D2 = np.hypot(1 - np.cos(0.6), 0.6 - np.sin(0.6))


def names(prefix, axes='xyz', suffix=''):
    return ','.join(prefix + axis + suffix for axis in axes)


def lines(*columns, separator=','):
    cells = np.column_stack([np.asarray(one).astype(str) for one in columns])
    return ''.join(separator.join(row) + '\n' for row in cells)


def ned(vector):
    return vector[:, [1, 0, 2]] * [1, 1, -1]


def odometry(topic, mark):
    parts = 'pose.pose.position.', 'pose.pose.orientation.', 'twist.twist.linear.'
    header = ','.join(names(f'{topic}.{p}', 'xyzw' if 'ori' in p else 'xyz') for p in parts)
    return header.replace('.', mark)


TUM = lines(T, POSITION, XYZW, separator=' ')
PLAIN = 't,x,y,z,vx,vy,vz\n' + lines(T, POSITION, VELOCITY)
ROSTOPIC = f'%time,field.header.stamp,field.header.frame_id,{odometry("field", ".")}\n' + lines(
    NANOSECONDS + np.arange(150) % 3 * 10**6, NANOSECONDS, ['map'] * 150, POSITION, XYZW, FORWARD
)
EUROC = (
    f'#timestamp,{names(" p_RS_R_", suffix=" [m]")},{names(" q_RS_", "wxyz", " []")},'
    f'{names(" v_RS_R_", suffix=" [m s^-1]")},{names(" b_w_RS_S_", suffix=" [rad s^-1]")}\n'
) + lines(NANOSECONDS, POSITION, XYZW[:, [3, 0, 1, 2]], VELOCITY, FORWARD)
PLOTJUGGLER = f'__time,{odometry("/odom", "/")},/cmd/x\n' + ''.join(
    f'{row},\n{t + 0.007}{"," * 11}{t}\n'
    for t, row in zip(T, lines(T, POSITION, XYZW, FORWARD).splitlines(), strict=True)
)
LOCAL_POSITION = 'timestamp,timestamp_sample,x,y,z,vx,vy,vz,xy_valid,z_valid,xy_reset_counter\n'
LOCAL_POSITION += lines(
    T * 1e6 + 5000, T * 1e6 + 1, ned(POSITION), ned(VELOCITY), T >= 0.2, ONE, (T >= 2) * 1
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name='flight.csv'):
        (path := tmp_path / name).write_text(text)
        return path

    return save


def audited(path, **settings):
    report = audit(path, '--model', 'constant-velocity', settings=settings)
    return report, report['models']['constant-velocity']['d2']['value']


@pytest.mark.parametrize(
    ('text', 'note'),
    [
        (ROSTOPIC, "the message of 'field.pose.pose.position.x'"),
        (EUROC, "the message of 'p_RS_R_x [m]'"),
        (PLOTJUGGLER, "the message of '/odom/pose/pose/position/x'"),
        (PLAIN + '7.25\n', "Line 152 is no row, and is left out: '7.25'"),
        (PLAIN + '\nSummary\nMean,0,0,1,,,\nEnd of export\n', 'Line 155 is no row'),
        (PLAIN.replace('\n1.0,', '\n7.25\n1.0,'), 'Line 52 is no row'),
        (PLAIN.replace('vz', 'vz,Pr11,Pr12'), "no cells for 'Pr11'"),
        (PLAIN.replace(',', ' ').replace('t x', '# t [s] x (m)').replace('vz', 'vz a'), "for 'a'"),
    ],
    ids=['rostopic', 'EuRoC', 'PlotJuggler', 'number', 'summary', 'stray', 'spare', 'spaced units'],
)
def test_an_export_gives_the_known_result(saved, text, note):
    report, d2 = audited(saved(text))
    assert d2 == pytest.approx(CIRCLE_D2, abs=1e-6)
    assert report['problems'] == []
    assert note in report['notes'][0]
    assert not any('unknown' in one for one in report['notes'])


@pytest.mark.parametrize('text', [TUM, '# a time series\n' + TUM, EUROC, ROSTOPIC])
def test_the_pose_is_read_in_its_order(saved, text):
    values = series_of(saved(text, 'flight.tum'))['state'].values
    np.testing.assert_allclose(values[:, [0, 1, 2, 6, 7, 8, 9]], np.c_[POSITION, XYZW], atol=1e-12)


def test_the_orientation_of_a_tum_file_can_be_left_unused(saved):
    values = series_of(saved(TUM, 'flight.tum'), 'state.columns.orientation=none')['state'].values
    np.testing.assert_allclose(values[:, :3], POSITION)
    assert np.isnan(values[:, 6:10]).all()


def test_the_stamp_of_the_message_is_preferred_to_its_arrival(saved):
    assert series_of(saved(ROSTOPIC))['state'].stamp.tolist() == NANOSECONDS.tolist()


def test_a_twist_may_be_in_the_world_frame(saved):
    values = series_of(saved(ROSTOPIC), 'state.twist_frame=world')['state'].values
    assert values[:, 3:6].tolist() == FORWARD.tolist()


def test_each_topic_of_plotjuggler_keeps_its_own_times(saved):
    series = series_of(saved(PLOTJUGGLER), 'command.columns=/cmd/x')
    assert (series['command'].stamp - series['state'].stamp).tolist() == [7_000_000] * 150


def test_one_column_chooses_among_messages(saved):
    header = f't,{names("/a/pose/position/")},{names("/b/pose/position/")}\n'
    path = saved(header + lines(T, POSITION, POSITION + 1))
    assert 'Choose with state.columns.x' in wm_diag('info', path).err
    chosen = 'state.columns.x=/b/pose/position/x', 'state.truth_columns.x=/a/pose/position/x'
    series = series_of(path, *chosen, 'state.truth_topic=truth')
    assert series['state'].values[0, :3].tolist() == [2, 1, 2]
    assert series['state_truth'].values[0, :3].tolist() == [1, 0, 1]


def test_usual_names_come_before_a_message(saved):
    path = saved(f't,x,y,z,{names("goal.pose.position.")}\n' + lines(T, POSITION, POSITION + 1))
    assert series_of(path)['state'].values[0, :3].tolist() == [1, 0, 1]


def test_ulog2csv_is_ned_and_has_flags_and_resets(saved):
    state = series_of(path := saved(LOCAL_POSITION))['state']
    assert state.stamp[1] == 20_001_000
    assert np.isnan(state.values[:10, :3]).all()
    np.testing.assert_allclose(state.values[10:, :6], np.c_[POSITION, VELOCITY][10:])
    report, d2 = audited(path)
    assert d2 == pytest.approx(CIRCLE_D2, abs=1e-5)
    assert 'reset' in str(report['breaks'])
    assert 'state.frame to ned' in wm_diag('info', path, settings={'command.columns': 'vx'}).err
    assert series_of(path, 'state.columns.x=x')['state'].values[0, :3].tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    ('header', 'frame'),
    [
        ('position[0],position[1],position[2],velocity[0],velocity[1],velocity[2],'
         'angular_velocity[0],angular_velocity[1],angular_velocity[2],pose_frame', 1),
        ('x,y,z,vx,vy,vz,rollspeed,pitchspeed,yawspeed,local_frame', 0),
    ],
)  # fmt: skip
def test_ulog2csv_of_an_odometry(saved, header, frame):
    header = f'timestamp,{header},velocity_frame,q[0],q[1],q[2],q[3],reset_counter\n'
    moving = ned(POSITION), ned(VELOCITY), 0 * FORWARD
    text = header + lines(T * 1e6, *moving, ONE * frame, ONE * frame, FORWARD, ZERO, ZERO)
    values = series_of(saved(text))['state'].values
    np.testing.assert_allclose(values[:, :6], np.c_[POSITION, VELOCITY])


@pytest.mark.parametrize('topic', ['vehicle_local_position', 'vehicle_odometry'])
def test_ulog2csv_gives_the_result_of_its_ulog(tmp_path, topic):
    from pyulog.ulog2csv import convert_ulog2csv

    log = shared_data('px4_sitl/velocity_steps.ulg')
    convert_ulog2csv(str(log), topic, str(tmp_path), ',', None, None)
    [table] = tmp_path.glob('*.csv')
    ours, theirs = series_of(table)['state'], series_of(log, f'state.topic={topic}')['state']
    assert ours.stamp.tolist() == theirs.stamp.tolist()
    np.testing.assert_allclose(ours.values[:, :6], theirs.values[:, :6], atol=1e-5)


@pytest.mark.parametrize(
    ('text', 'said'),
    [
        (lines(T, POSITION), 'it has no header'),
        (lines(T, POSITION, VELOCITY, ONE, separator=' '), 'is no TUM trajectory'),
        (PLAIN.replace('vz', 'vz,qx'), 'line 2 has 7 cell(s), and the header has 8'),
        (PLAIN + '7.25\n' * 30, 'line 162 has 1 cell(s)'),
        (PLAIN + '3,1\n3.0,1,1,1,0,0,0\n', 'line 152 has 2 cell(s)'),
    ],
    ids=['no header', 'no quaternion', 'known name', 'long footer', 'not last'],
)
def test_what_could_be_misread_is_refused(saved, text, said):
    assert said in wm_diag('info', saved(text)).err


@pytest.mark.parametrize(
    ('name', 'said'),
    [('1.BIN', 'ArduPilot'), ('a.xlsx', 'CSV UTF-8'), ('a.mat', 'MATLAB'), ('a.pt', 'from_arrays')],
)
def test_a_format_that_is_not_read_is_called_by_its_name(saved, name, said):
    assert said in wm_diag('info', saved('?', name)).err
