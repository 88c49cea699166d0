"""Arrays, .npz, HDF5 and Parquet, and episodes in any of them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from recordings.flights import damaged_copies, series_of, settings_of

from support.cli import audit, wm_diag
from wm_diag_ros.errors import InputError
from wm_diag_ros.messages.adapters import table
from wm_diag_ros.recordings.formats import open_recording
from wm_diag_ros.recordings.recording import Episode
from wm_diag_ros.recordings.tables import arrays, rows
from wm_diag_ros.recordings.tables.arrays import from_arrays

T = np.arange(150) * 0.02
POSITION = np.column_stack([np.cos(T), np.sin(T), 1 + 0 * T])
VELOCITY = np.column_stack([-np.sin(T), np.cos(T), 0 * T])
CIRCLE = {'t': T, 'position': POSITION, 'velocity': VELOCITY}
CIRCLE_D2 = np.hypot(1 - np.cos(0.6), 0.6 - np.sin(0.6))
STACKED = {'t': T[:50], 'position': POSITION.reshape(3, 50, 3)}
FRAME = pd.DataFrame(np.c_[T, POSITION, VELOCITY], columns=['t', 'x', 'y', 'z', 'vx', 'vy', 'vz'])


def made(named, *assignments):
    return from_arrays(named, settings_of(*assignments))


def opened(path, *assignments):
    with open_recording(path, settings_of(*assignments)) as recording:
        return recording


def episodes(recording, topic='state', field='position'):
    """A field by the label of its episode, which is None without episodes."""
    found, label = {}, None
    for batch in recording.read([topic]):
        if isinstance(batch, Episode):
            label = batch.label
            assert label not in found
        else:
            found.setdefault(label, []).extend(batch[topic].numbers(field).tolist())
    return found


@pytest.fixture
def saved(tmp_path):
    def save(suffix, content):
        path = tmp_path / f'flight.{suffix}'
        if suffix == 'npz':
            np.savez_compressed(path, **content)
        elif suffix == 'h5':
            with pytest.importorskip('h5py').File(path, 'w') as file:
                file.update(content)
        elif suffix == 'parquet':
            arrow, parquet = map(pytest.importorskip, ('pyarrow', 'pyarrow.parquet'))
            parquet.write_table(arrow.Table.from_pandas(content), path, version='2.6')
        else:
            content.to_csv(path, index=False)
        return path

    return save


FORMS = [('npz', CIRCLE), ('h5', CIRCLE), ('parquet', FRAME), ('csv', FRAME)]


@pytest.mark.parametrize(('suffix', 'content'), FORMS)
def test_every_format_gives_the_known_result(saved, suffix, content):
    [model] = audit(saved(suffix, content), '--model', 'constant-velocity')['models'].values()
    assert model['d2']['value'] == pytest.approx(CIRCLE_D2, abs=1e-6)


@pytest.mark.parametrize(('suffix', 'content'), FORMS[:3])
def test_damage_gives_a_result_or_an_error(saved, suffix, content):
    path, codes = saved(suffix, content), set()
    for damaged in damaged_copies(path.read_bytes(), 30):
        path.write_bytes(damaged)
        codes.add(wm_diag('info', path).code)
    assert 2 in codes


@pytest.mark.parametrize(
    ('suffix', 'library'), [('csv', 'pandas'), ('pq', 'pyarrow'), ('hdf5', 'h5py')]
)
def test_a_missing_library_is_named(tmp_path, monkeypatch, suffix, library):
    monkeypatch.setitem(sys.modules, library, None)
    for module in ('csv', 'parquet', 'hdf5'):
        monkeypatch.delitem(sys.modules, f'wm_diag_ros.recordings.tables.{module}', raising=False)
    assert f'pip install {library}' in wm_diag('info', tmp_path / f'a.{suffix}').err


def test_arrays_need_no_heavy_library():
    code = 'import sys, wm_diag_ros.recordings.tables.npz; print(*sys.modules)'
    loaded = subprocess.check_output([sys.executable, '-c', code], text=True).split()
    assert not {'pandas', 'torch', 'h5py', 'pyarrow'} & set(loaded)


def test_each_array_becomes_its_topic():
    more = {
        'actions': np.ones((150, 4)),
        'landed': T < 1,
        'target_position': POSITION + 1,
        'signals': {'battery': T, 'imu': VELOCITY},
        'angular_velocity': None,
    }
    recording = made(CIRCLE | more)
    assert {one.name: one.type for one in recording.topics} == {
        'state': table.STATE,
        'command': table.COMMAND,
        'landed': table.LANDED,
        'target': table.TARGET,
        'signals/battery': table.SIGNAL,
        'signals/imu': table.SIGNAL,
    }
    assert episodes(recording, 'signals/battery', 'values') == {None: T[:, None].tolist()}
    assert episodes(recording, 'signals/imu', 'stamp')[None][7] == [140_000_000]
    assert episodes(recording, 'command', 'standard')[None][0] == [1, 1, 1, 1]


def test_later_edits_change_nothing():
    t, position = T.copy(), POSITION.copy()
    recording = made({'t': t, 'position': position})
    t[:] = position[:] = 0
    assert episodes(recording) == {None: POSITION.tolist()}
    assert episodes(recording, field='stamp')[None][1] == [20_000_000]


def test_lists_and_frames_are_as_good_as_arrays():
    for position in POSITION.tolist(), FRAME[['x', 'y', 'z']]:
        assert episodes(made({'t': FRAME['t'], 'position': position})) == {None: POSITION.tolist()}


def test_masked_values_are_unknown():
    masked = np.ma.masked_greater(POSITION, 0.999)
    assert np.isnan(episodes(made({'t': T, 'position': masked}))[None][0][0])


def test_tensors_are_as_good_as_arrays():
    torch = pytest.importorskip('torch')
    tensor = torch.tensor(POSITION, requires_grad=True)
    for position, error in (tensor, 0), (list(tensor), 0), (tensor.bfloat16(), 0.01):
        found = episodes(made({'t': torch.tensor(T).float(), 'position': position}))
        np.testing.assert_allclose(found[None], POSITION, atol=error)


def test_stacked_arrays_are_episodes(monkeypatch):
    monkeypatch.setattr(rows, 'BATCH_ROWS', 40)
    expected = STACKED['position'].tolist()
    for t in T[:50], T.reshape(3, 50):
        recording = made(STACKED | {'t': t})
        assert episodes(recording) == dict(zip('012', expected, strict=True))
        assert recording.duration == pytest.approx(3 * 0.98)
    assert list(episodes(made(STACKED | {'episode': ['c', 'a', 'b']}))) == ['c', 'a', 'b']


def test_padding_is_no_loss_but_a_missing_time_is():
    t, position = T.reshape(3, 50).copy(), STACKED['position'].copy()
    t[1, 40:] = position[1, 40:] = t[2, 5] = np.nan
    recording = made({'t': t, 'position': position})
    assert [len(one) for one in episodes(recording).values()] == [50, 40, 49]
    assert recording.losses[0].startswith('1 row(s)')


def test_the_last_action_of_each_episode_may_be_left_out():
    flat = {'t': T, 'position': POSITION, 'episode': np.arange(150) // 50}
    for named, actions in (STACKED, np.arange(147).reshape(3, 49)), (flat, np.arange(147)):
        found = episodes(made(named | {'actions': actions}), 'command', 'recorded')
        assert np.ravel(found['1']).tolist() == [*range(49, 98), 97]
    found = episodes(made(CIRCLE | {'actions': np.arange(149)}), 'command', 'recorded')
    assert np.ravel(found[None]).tolist() == [*range(149), 148]


@pytest.mark.parametrize(
    ('changes', 'said'),
    [
        ({'speed': T}, "no array may be called 'speed'"),
        ({'t': None}, 'no array is called t'),
        ({'position': POSITION.T}, r'position has the shape \(3, 150\)'),
        ({'position': [[1, 2, 3], [1, 2]]}, 'position is not an array of numbers'),
        ({'velocity': VELOCITY[1:]}, r'velocity has the shape \(149, 3\).*\(150, 3\)'),
        ({'velocity': VELOCITY + 1j}, 'it holds complex'),
        ({'orientation_xyzw': POSITION}, r'give \(150, 4\)'),
        ({'actions': np.ones((148, 4))}, 'one row fewer'),
        ({'actions': np.ones((149, 4)), 'episode': T > 1}, 'one row fewer in each episode'),
        ({'signals': T}, 'signals must map'),
        ({'signals': {'depth': np.ones((149, 4, 4))}}, 'signals/depth has the shape'),
        ({'episode': np.where(T[9] == T, np.nan, 1)}, r'row 9 \(from 0\) has no episode'),
        ({'episode': pd.Series(['a'] * 149 + [None], dtype='string')}, 'row 149'),
        ({'episode': np.arange(150)}, 'each episode has one row'),
        ({'t': np.arange(150)}, 'not to be in seconds'),
        ({'t': T * 1000}, 'not to be in seconds'),
        ({'t': T[::-1]}, "'t' falls"),
        ({'t': np.float32(T + 1.7e9)}, 'float32.*steps of 128'),
        ({'t': np.float32(T + 50_000)}, 'float32'),
    ],
)
def test_wrong_arrays_are_refused_with_the_cause(changes, said):
    with pytest.raises(InputError, match=said):
        made(CIRCLE | changes)


def test_time_may_have_a_stated_unit():
    durations = np.arange(150) * np.timedelta64(20, 'ms')
    for t, *assignments in [durations], [T * 1000, 'state.time_unit=ms']:
        assert made(CIRCLE | {'t': t}, *assignments).duration == pytest.approx(2.98)


@pytest.mark.parametrize('suffix', ['npz', 'h5'])
def test_a_file_gives_its_signals_and_names_what_is_unused(saved, suffix):
    path = saved(suffix, CIRCLE | {'signals/a': T, 'b': T + 1, 'reward': T})
    recording = opened(path, 'signals.b.topic=signals/b')
    assert [episodes(recording, f'signals/{n}', 'values')[None][0] for n in 'ab'] == [[0], [1]]
    assert 'not used: reward.' in recording.notes[0]


@pytest.mark.parametrize('suffix', ['npz', 'h5'])
def test_a_file_that_unpacks_too_large_is_refused(saved, monkeypatch, suffix):
    monkeypatch.setattr(arrays, 'MAX_BYTES', 8000)
    assert 'past the limit' in wm_diag('info', saved(suffix, CIRCLE)).err


def test_nothing_is_unpickled(saved):
    path = saved('npz', CIRCLE | {'t': T.astype(object)})
    assert 'objects are never loaded' in wm_diag('info', path).err


def test_each_hdf5_group_is_an_episode(saved):
    groups = {f'data/demo_{n}/{name}': one[:n] for n in (10, 9) for name, one in CIRCLE.items()}
    found = episodes(opened(saved('h5', groups | {'meta/seed': 1})))
    assert [(label, len(one)) for label, one in found.items()] == [
        ('data/demo_9', 9),
        ('data/demo_10', 10),
    ]
    del groups['data/demo_9/velocity']
    assert 'differ in velocity' in wm_diag('info', saved('h5', groups)).err


@pytest.mark.parametrize('way', ['link', 'soft link', 'virtual', 'external'])
def test_hdf5_leads_to_no_other_file(saved, tmp_path, way):
    h5py = pytest.importorskip('h5py')
    other = str(saved('h5', CIRCLE).rename(tmp_path / 'other.h5'))
    path = saved('h5', {'t': T, 'door': h5py.ExternalLink(other, '/')})
    with h5py.File(path, 'a') as file:
        if way == 'link':
            file['position'] = h5py.ExternalLink(other, 'position')
        elif way == 'soft link':
            file['position'] = h5py.SoftLink('/door/position')
        elif way == 'virtual':
            layout = h5py.VirtualLayout((150, 3), float)
            layout[:] = h5py.VirtualSource(other, 'position', (150, 3))
            file.create_virtual_dataset('position', layout)
        else:
            file.create_dataset('position', (150, 3), float, external=[(other, 0, 3600)])
    assert 'Store it in place' in wm_diag('info', path).err


@pytest.mark.parametrize('suffix', ['csv', 'parquet'])
def test_interleaved_episodes_are_gathered_and_timed_apart(saved, suffix):
    one, other = FRAME.assign(run=['b', ' b\xa0'] * 75), FRAME.assign(run='a', z=2.0)
    both = pd.concat([one, other]).sort_values('t', kind='stable').assign(t=lambda f: f.t * 1000)
    recording = opened(saved(suffix, both), 'state.columns.episode=run')
    heights = {label: {z for *_, z in one} for label, one in episodes(recording).items()}
    assert list(heights.items()) == [('b', {1}), ('a', {2})]
    assert recording.duration == pytest.approx(2 * 2.98)


def test_short_episodes_may_each_start_at_zero(saved):
    path = saved('csv', FRAME.assign(t=np.tile(T[:5], 30), episode=np.arange(150) // 5 * 1.0))
    assert list(episodes(opened(path))) == [str(n) for n in range(30)]
    with pytest.raises(InputError, match='falls in 19%'):
        opened(path, 'state.columns.episode=none')


def test_columns_give_signals(saved):
    path = saved('csv', FRAME.assign(Battery=4.0))
    recording = opened(
        path, 'signals.battery.topic=', 'signals.v.columns=vy,vx', 'signals.a.topic='
    )
    assert [one.name for one in recording.topics] == ['state', 'signals/battery', 'signals/v']
    assert episodes(recording, 'signals/v', 'values')[None][0] == [1, 0]


def test_the_target_is_in_the_frame_of_the_state(saved):
    path = saved('csv', FRAME.assign(target_x=np.where(T < 1, 1, np.nan), target_y=2, target_z=3))
    values = series_of(path, 'target.topic=target', 'state.frame=ned')['target'].values
    assert values[0].tolist() == [2, 1, -3]
    assert np.isnan(values[50:]).any(axis=1).all()
    assert opened(path).notes == []


def test_parquet_keeps_its_types(saved):
    first = 1772724277911627531
    dates = pd.to_datetime(first + np.arange(150) * 20_000_000, utc=True)
    series = series_of(saved('parquet', FRAME.assign(t=dates, landed=T < 1)))
    assert series['state'].stamp[:2].tolist() == [first, first + 20_000_000]
    assert series['landed'].values.sum() == 50
    assert "'x' holds" in wm_diag('info', saved('parquet', FRAME.assign(x='far'))).err
    assert 'float32' in wm_diag('info', saved('parquet', FRAME.assign(t=np.float32(T + 1e6)))).err
