import pytest
from recordings.writers import FORMS, flight, read_back, write_mcap, write_metadata

from wm_diag_ros.errors import InputError

WRITTEN = flight(360)


def split(folder, pattern='x_{}.mcap', form='plain.mcap'):
    names = [pattern.format(i) for i in range(12)]
    for i, name in enumerate(names):
        FORMS[form](folder / name, WRITTEN[30 * i : 30 * i + 30])
    return names


@pytest.mark.parametrize(
    ('pattern', 'form'),
    [
        ('x_{}.mcap', 'plain.mcap'),
        ('rosbag2_2025_01_02-03_04_05_{}.db3.zstd', 'file.db3.zstd'),
        ('x_{}.db3', 'message.db3'),
        ('{0}_x_2026_01_02-03_04_{0:02}.mcap', 'plain.mcap'),
        ('x_2020-01-02-03-04-{0:02}_{0}.bag', 'plain.bag'),
    ],
)
def test_split_bags_need_no_metadata(tmp_path, pattern, form):
    names = split(tmp_path, pattern, form)
    (tmp_path / f'._{names[0]}').write_bytes(b'left by macOS')
    result = read_back(tmp_path)
    assert (result.messages, result.losses) == (WRITTEN, '')


def test_metadata_stands_for_its_folder_and_a_part_for_itself(tmp_path):
    write_metadata(tmp_path, [f'old/{name}' for name in split(tmp_path)], WRITTEN)
    whole, part = read_back(tmp_path / 'metadata.yaml'), read_back(tmp_path / 'x_1.mcap')
    assert (whole.messages, whole.notes, whole.losses) == (WRITTEN, '', '')
    assert part.messages == WRITTEN[30:60]
    assert 'one part of a split bag' in part.notes


@pytest.mark.parametrize(('number', 'has_metadata'), [(0, False), (5, False), (11, True)])
def test_a_missing_part_is_a_loss(tmp_path, number, has_metadata):
    names = split(tmp_path)
    if has_metadata:
        write_metadata(tmp_path, names, WRITTEN)
    (tmp_path / names[number]).unlink()
    result = read_back(tmp_path)
    assert len(result.messages) == 330
    assert 'missing' in result.losses


def test_an_unreadable_part_costs_only_itself(tmp_path):
    (tmp_path / split(tmp_path)[-1]).write_bytes(b'')
    result = read_back(tmp_path)
    assert result.messages == WRITTEN[:330]
    assert 'x_11.mcap cannot be read' in result.losses


def test_fewer_messages_than_declared_is_a_loss(tmp_path):
    write_metadata(tmp_path, split(tmp_path), flight(361))
    assert 'declares 361 messages, and the storage holds 360: /a has 120 of 121' in (
        read_back(tmp_path).losses
    )


def test_stale_metadata_hides_nothing(tmp_path):
    write_metadata(tmp_path, split(tmp_path)[:11], WRITTEN[:330])
    result = read_back(tmp_path)
    assert (result.messages, result.losses) == (WRITTEN, '')
    assert 'x_11.mcap' in result.notes


def test_a_renamed_file_is_found(tmp_path):
    write_mcap(tmp_path / 'new.mcap', WRITTEN)
    write_metadata(tmp_path, ['old_0.db3'], WRITTEN)
    result = read_back(tmp_path)
    assert (result.messages, result.losses) == (WRITTEN, '')


@pytest.mark.parametrize('text', [b'', b'a: [', b'\xff\x00', b'rosbag2_bagfile_information: 3'])
def test_broken_metadata_is_set_aside(tmp_path, text):
    split(tmp_path)
    (tmp_path / 'metadata.yaml').write_bytes(text)
    result = read_back(tmp_path)
    assert result.messages == WRITTEN
    assert 'metadata.yaml was ignored' in result.notes


def test_a_file_and_its_compressed_twin_count_once(tmp_path):
    write_mcap(tmp_path / 'x_0.mcap', WRITTEN)
    FORMS['file.mcap.zstd'](tmp_path / 'x_0.mcap.zstd', WRITTEN[:10])
    assert read_back(tmp_path).messages == WRITTEN


@pytest.mark.parametrize(
    ('second', 'start'),
    [('other_1.mcap', 1_003_000), ('x_1.mcap', 1_000_000), ('x_1.mcap', 2_000_000)],
)
def test_unrelated_recordings_are_not_merged(tmp_path, second, start):
    write_mcap(tmp_path / 'x_0.mcap', flight())
    write_mcap(tmp_path / second, flight(start=start))
    with pytest.raises(InputError, match='several recordings'):
        read_back(tmp_path)


def test_a_folder_of_bags_names_them(tmp_path):
    (tmp_path / 'monday').mkdir()
    split(tmp_path / 'monday')
    with pytest.raises(InputError, match='monday'):
        read_back(tmp_path)
