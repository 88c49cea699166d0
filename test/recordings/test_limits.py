import shutil
import tracemalloc
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest
import zstandard
from recordings.writers import FORMS, Message, flight, read_back

from wm_diag_ros.errors import InputError
from wm_diag_ros.recordings.bags import part, storage
from wm_diag_ros.recordings.bags.compression import unpack
from wm_diag_ros.recordings.formats import open_recording

MIB = 2**20


@contextmanager
def at_most(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


def with_images(messages):
    for message in messages:
        yield message
        yield Message(message.received, '/image', bytes(MIB))


@pytest.mark.parametrize(
    'form', ['plain.mcap', 'zstd.mcap', 'unchunked.mcap', 'file.mcap.zstd', 'plain.db3', 'lz4.bag']
)
def test_images_do_not_stay_in_memory(tmp_path, form):
    written = flight(60, topics=['/a'])
    path = FORMS[form](tmp_path / form, with_images(written))
    with at_most(16 * MIB):
        assert read_back(path, ['/a']).messages == written
    path.unlink()


def test_batches_hold_a_few_megabytes(tmp_path):
    write = partial(FORMS['plain.mcap'], chunk_size=MIB)
    path = write(tmp_path / 'x.mcap', flight(4000, size=10_000))
    with at_most(30 * MIB), open_recording(path) as recording:
        batches = recording.read(['/a', '/b', '/c'])
        sizes = [sum(raw.sizes.sum() for raw in batch.values()) for batch in batches]
    assert sum(sizes) > 40e6
    assert all(7 * MIB < size < 12 * MIB for size in sizes[:-1])
    path.unlink()


@pytest.mark.parametrize('declared', [100, 400 * MIB, 2**60])
def test_a_declared_size_allocates_nothing(declared):
    packed = zstandard.compress(bytes(64 * MIB if declared == 100 else 100))
    with at_most(4 * MIB), pytest.raises(storage.DamageError):
        unpack('zstd', packed, declared)


def test_a_message_that_unpacks_past_the_limit_is_a_loss(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, 'MAX_BLOCK_BYTES', 2 * MIB)
    path = FORMS['message.db3'](tmp_path / 'x.db3', [*flight(), Message(0, '/z', bytes(64 * MIB))])
    with at_most(8 * MIB):
        result = read_back(path)
    assert result.messages == flight()
    assert '1 wanted messages were skipped' in result.losses


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(part, 'ALWAYS_UNPACKED_BYTES', 0)
    (tmp_path / 'x.mcap.zstd').write_bytes(zstandard.compress(bytes(16 * MIB)))
    with pytest.raises(InputError, match='zstd -d'):
        read_back(tmp_path)


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    FORMS['file.mcap.zstd'](tmp_path / 'x.mcap.zstd', flight())
    monkeypatch.setattr(shutil, 'disk_usage', lambda _: SimpleNamespace(free=MIB))
    with pytest.raises(InputError, match=r'disk is full.*TMPDIR'):
        read_back(tmp_path)
