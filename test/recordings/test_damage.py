import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from recordings.writers import FORMS, contents, fill_sqlite, flight, read_back, write_mcap

from wm_diag_ros.errors import InputError

pytestmark = pytest.mark.usefixtures('small_batches')

WRITTEN = flight(200)
CHECKSUMMED = ['plain.mcap', 'zstd.mcap', 'lz4.mcap', 'unindexed.mcap', 'no-summary.mcap']
# Hypothesis favours small integers, which would all fall in a file's header.
places = st.randoms(use_true_random=True)


@pytest.fixture(scope='module', params=FORMS)
def bag(request, tmp_path_factory):
    path = FORMS[request.param](tmp_path_factory.mktemp('bag') / request.param, WRITTEN)
    return path, path.read_bytes()


def read_damaged(path, data):
    """None if it is refused."""
    path.write_bytes(data)
    before = contents(path.parent)
    try:
        return read_back(path)
    except InputError:
        return None
    finally:
        assert contents(path.parent) == before


def chunk_indexes(path):
    with path.open('rb') as file:
        return make_reader(file).get_summary().chunk_indexes


def flip(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 0x55
    path.write_bytes(data)


@settings(max_examples=30)
@given(places)
def test_a_cut_is_reported_and_what_is_recovered_is_true(bag, random):
    path, data = bag
    # A zstd file ends in a checksum, and loses nothing with it.
    length = random.randrange(len(data) - 4 * (path.suffix == '.zstd'))
    if result := read_damaged(path, data[:length]):
        assert result.losses
        assert set(result.messages) <= set(WRITTEN)


@settings(max_examples=60)
@given(places, st.binary(min_size=1, max_size=8) | st.sampled_from([b'\xff' * 8, bytes(600)]))
def test_corruption_gives_a_result_or_a_clear_error(bag, random, junk):
    path, data = bag
    start = random.randrange(len(data))
    result = read_damaged(path, (data[:start] + junk + data[start + len(junk) :])[: len(data)])
    if result and path.name in CHECKSUMMED:
        assert set(result.messages) <= set(WRITTEN)
    if result and path.name in [*CHECKSUMMED, 'unchunked.mcap', 'file.mcap.zstd']:
        assert result.losses or result.messages == WRITTEN


@pytest.mark.parametrize('form', ['plain.mcap', 'unchunked.mcap', 'plain.bag'])
@pytest.mark.parametrize(('short_by', 'count'), [(0, 151), (1, 150)])
def test_every_whole_message_before_a_cut_is_recovered(tmp_path, form, short_by, count):
    path = FORMS[form](tmp_path / form, WRITTEN)
    data, payload = path.read_bytes(), WRITTEN[150].payload
    result = read_damaged(path, data[: data.index(payload) + len(payload) - short_by])
    assert result.messages == WRITTEN[:count]
    assert sum(result.counts.values()) == count
    assert f'cut short or was never closed; {count} messages were recovered' in result.losses


@pytest.mark.parametrize('form', ['zstd.mcap', 'lz4.mcap', 'file.mcap.zstd', 'plain.db3'])
def test_most_of_a_bag_survives_a_late_cut(tmp_path, form):
    written = flight(900, size=2500)
    options = {'chunk_size': 2**24} if form.endswith('.mcap') else {}
    path = FORMS[form](tmp_path / form, written, **options)
    result = read_damaged(path, path.read_bytes()[: path.stat().st_size * 9 // 10])
    assert len(result.messages) > 700
    assert result.messages == written[: len(result.messages)]
    assert 'cut short' in result.losses


@pytest.mark.parametrize('size', [700, 2500], ids=['within a page', 'over several'])
@pytest.mark.parametrize('percent', [20, 60, 95])
def test_a_cut_sqlite_file_gives_the_messages_before_the_cut(tmp_path, size, percent):
    # So many that the table's tree has just grown a level, whose pages lie at the end.
    written = flight(150 if size == 700 else 300, size=size)
    path = FORMS['plain.db3'](tmp_path / 'x.db3', written)
    data = path.read_bytes()[: path.stat().st_size * percent // 100]
    result = read_damaged(path, data)
    begun = sum(message.payload[:16] in data for message in written)
    assert len(result.messages) >= begun - 3 > 0
    assert result.messages == written[: len(result.messages)]
    assert 'cut short' in result.losses


def test_a_damaged_page_in_a_cut_sqlite_file_costs_only_itself(tmp_path):
    written = flight(150, size=700)
    path = FORMS['plain.db3'](tmp_path / 'x.db3', written)
    data = bytearray(path.read_bytes()[:100_000])
    start = data.index(written[10].payload) // 1024 * 1024
    data[start + 1 : start + 8] = b'\xff' * 7
    assert read_damaged(path, data).messages[:80] == written[:10] + written[11:81]


@pytest.mark.parametrize('form', ['plain.mcap', 'zstd.mcap', 'unindexed.mcap'])
@pytest.mark.parametrize('depth', [4, 500], ids=['length', 'content'])
def test_a_damaged_chunk_costs_only_itself(tmp_path, form, depth, monkeypatch):
    monkeypatch.setattr('wm_diag_ros.recordings.bags.mcap_file.BATCH_BYTES', 2**20)  # one block
    path = FORMS[form](tmp_path / form, WRITTEN)
    chunk = chunk_indexes(path)[2]
    flip(path, chunk.chunk_start_offset + depth)
    result = read_back(path)
    lost = [x for x in WRITTEN if chunk.message_start_time <= x.received <= chunk.message_end_time]
    assert set(result.messages) >= set(WRITTEN) - set(lost)
    assert result.messages == WRITTEN or 'is damaged' in result.losses
    assert depth == 4 or not set(lost) & set(result.messages)


def test_a_first_chunk_that_declares_no_size_is_a_loss(tmp_path):
    path = FORMS['zstd.mcap'](tmp_path / 'bag.mcap', WRITTEN)
    data, size = path.read_bytes(), chunk_indexes(path)[0].chunk_start_offset + 25
    assert 'is damaged' in read_damaged(path, data[:size] + bytes(8) + data[size + 8 :]).losses


@pytest.mark.parametrize('form', ['plain.mcap', 'no-summary.mcap'])
def test_a_wrong_opcode_neither_hides_a_chunk_nor_invents_a_message(tmp_path, form):
    first = chunk_indexes(write_mcap(tmp_path / 'twin.mcap', WRITTEN))[0]
    path = FORMS[form](tmp_path / form, WRITTEN)
    data = path.read_bytes()
    for position in (first.chunk_start_offset, first.chunk_start_offset + first.chunk_length):
        for opcode in [*range(17), 0x86]:
            result = read_damaged(path, data[:position] + bytes([opcode]) + data[position + 1 :])
            assert set(result.messages) <= set(WRITTEN)
            assert result.losses or result.messages == WRITTEN


def test_a_damaged_summary_costs_nothing(tmp_path):
    path = write_mcap(tmp_path / 'x.mcap', WRITTEN)
    flip(path, path.read_bytes().rindex(b'/a'))
    result = read_back(path)
    assert (result.messages, result.losses) == (WRITTEN, '')


def test_reading_goes_on_after_a_damaged_page(tmp_path):
    path = FORMS['plain.db3'](tmp_path / 'x.db3', WRITTEN)
    data = path.read_bytes()
    start = data.index(WRITTEN[100].payload) // 1024 * 1024
    result = read_damaged(path, data[:start] + bytes(1024) + data[start + 1024 :])
    assert set(WRITTEN[:70] + WRITTEN[140:]) < set(result.messages) < set(WRITTEN)
    assert 'damaged pages' in result.losses


@pytest.mark.parametrize('checkpointed', [0, 120])
def test_messages_in_a_leftover_wal_file_are_recovered(tmp_path, checkpointed):
    live, crashed = tmp_path / 'live', tmp_path / 'crashed'
    live.mkdir()
    with closing(sqlite3.connect(live / 'x_0.db3')) as database:
        database.execute('PRAGMA journal_mode = WAL')
        if checkpointed:
            fill_sqlite(database, WRITTEN[:checkpointed])
            database.execute('PRAGMA wal_checkpoint')
        fill_sqlite(database, WRITTEN[checkpointed:])
        shutil.copytree(live, crashed)
    before = contents(crashed)
    result = read_back(crashed)
    assert result.messages == WRITTEN
    assert 'x_0.db3-wal' in result.losses
    assert contents(crashed) == before


def test_an_unfinished_transaction_is_rolled_back(tmp_path):
    live, crashed = tmp_path / 'live', tmp_path / 'crashed'
    live.mkdir()
    with closing(sqlite3.connect(live / 'x_0.db3')) as database:
        fill_sqlite(database, WRITTEN)
        database.execute('PRAGMA cache_size = 1')
        database.execute('UPDATE messages SET data = zeroblob(5000)')
        shutil.copytree(live, crashed)
    result = read_back(crashed)
    assert result.messages == WRITTEN
    assert 'x_0.db3-journal' in result.losses
