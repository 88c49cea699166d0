import random

import pytest
from recordings.writers import (
    FORMS,
    MILLISECOND,
    by_topic,
    flight,
    read_back,
    write_mcap,
    write_metadata,
)

from wm_diag_ros.recordings.bags import runs

pytestmark = pytest.mark.usefixtures('small_batches')
each_storage = pytest.mark.parametrize(
    'form', ['plain.mcap', 'unchunked.mcap', 'plain.db3', 'plain.bag']
)


@each_storage
def test_topics_written_one_after_another_are_merged(tmp_path, form):
    result = read_back(FORMS[form](tmp_path / form, by_topic(flight())))
    assert (result.messages, result.notes) == (flight(), '')
    assert len(result.batches) > 3


@each_storage
@pytest.mark.parametrize('arrange', [list, by_topic])
def test_runs_between_clock_resets_stay_apart(tmp_path, form, arrange):
    written = flight() + flight(seed=1) + flight(start=999_000, seed=2)
    result = read_back(FORMS[form](tmp_path / form, arrange(written)))
    assert result.messages == written
    assert 'backwards 2 time' in result.notes
    assert result.duration == pytest.approx(3 * 2.99)


def test_a_new_topic_right_after_a_reset_belongs_to_the_new_run(tmp_path):
    written = flight() + flight(topics=('/new', '/a', '/b'))
    assert read_back(write_mcap(tmp_path / 'x.mcap', written)).messages == written


def test_a_run_goes_on_in_the_next_file(tmp_path):
    written = flight() + flight(seed=1)
    write_mcap(tmp_path / 'x_0.mcap', written[:400])
    write_mcap(tmp_path / 'x_1.mcap', written[400:])
    assert read_back(tmp_path).messages == written


def test_jitter_is_sorted_out(tmp_path):
    noise = random.Random(0)
    written = sorted(flight(), key=lambda x: x.received + noise.randrange(80 * MILLISECOND))
    result = read_back(write_mcap(tmp_path / 'x.mcap', written))
    assert (result.messages, result.notes) == (flight(), '')


def test_a_file_in_no_order_is_sorted(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, 'MAX_RESETS', 10)
    written = random.Random(0).sample(flight(), 300)
    assert read_back(write_mcap(tmp_path / 'x.mcap', written)).messages == flight()


def test_equal_times_keep_the_order_of_writing(tmp_path):
    written = [x._replace(received=0) for x in flight(topics=['/a'])]
    result = read_back(write_mcap(tmp_path / 'x.mcap', written))
    assert result.messages == written
    assert len(result.batches) > 3


def test_listed_files_that_overlap_are_merged(tmp_path):
    written = flight()
    write_mcap(tmp_path / 'x_0.mcap', written[::2])
    write_mcap(tmp_path / 'x_1.mcap', written[1::2])
    write_metadata(tmp_path, ['x_0.mcap', 'x_1.mcap'], written)
    result = read_back(tmp_path)
    assert result.messages == written
    assert 'x_1.mcap starts 3.0 s before x_0.mcap ends' in result.notes
