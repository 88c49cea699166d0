import os
import subprocess
import sys
import tempfile

import pytest
from recordings.writers import FORMS, contents, flight, read_back, write_mcap

from support import REPOSITORY
from wm_diag_ros.errors import InputError

pytestmark = pytest.mark.usefixtures('small_batches')


@pytest.mark.parametrize('form', FORMS)
def test_every_form_gives_what_was_written(tmp_path, form):
    written = flight()
    path = FORMS[form](tmp_path / form, written)
    result = read_back(path)
    assert result.messages == written
    assert len(result.batches) > 3
    assert result.counts == {'/a': 100, '/b': 100, '/c': 100}
    assert result.duration == pytest.approx(2.99)
    assert (result.notes, result.losses) == ('', '')
    assert result.format.endswith('(zstd)') == form.startswith(('file', 'message'))
    assert read_back(path, ['/b']).messages == written[1::3]


@pytest.mark.parametrize('form', FORMS)
def test_an_empty_bag_is_no_error(tmp_path, form):
    result = read_back(FORMS[form](tmp_path / form, []))
    assert (result.messages, result.duration, result.losses) == ([], 0, '')


@pytest.mark.parametrize('form', ['plain.mcap', 'plain.db3', 'file.db3.zstd', 'plain.bag'])
def test_a_read_only_folder_with_an_odd_name_is_left_as_it_was(tmp_path, monkeypatch, form):
    folder, scratch = tmp_path / 'a b?mode=rw#%41 é[x]', tmp_path / 'scratch'
    folder.mkdir()
    scratch.mkdir()
    monkeypatch.setattr(tempfile, 'tempdir', str(scratch))
    FORMS[form](folder / form, flight())
    before = contents(folder), folder.stat().st_mtime_ns
    folder.chmod(0o555)
    try:
        assert read_back(folder).messages == flight()
    finally:
        folder.chmod(0o755)
    assert (contents(folder), folder.stat().st_mtime_ns) == before
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ('content', 'cause'), [(None, 'No such file'), (b'', 'no data'), (b'text', 'not an MCAP')]
)
def test_what_is_no_bag_is_refused_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / 'x.mcap').write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_back(tmp_path / 'x.mcap')


def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / 'x.mcap')
    with pytest.raises(InputError, match='pipe'):
        read_back(tmp_path / 'x.mcap')


def test_an_absent_topic_is_an_error(tmp_path):
    with pytest.raises(InputError, match='no topic /z'):
        read_back(write_mcap(tmp_path / 'x.mcap', flight()), ['/z'])


def test_a_missing_library_is_named(tmp_path, monkeypatch):
    path = FORMS['zstd.mcap'](tmp_path / 'x.mcap', flight())
    monkeypatch.setitem(sys.modules, 'zstandard', None)
    with pytest.raises(InputError, match='pip install zstandard'):
        read_back(path)


def test_libraries_wait_until_a_format_needs_them():
    code = 'import sys, wm_diag_ros.recordings.formats; print(*sys.modules)'
    loaded = subprocess.check_output([sys.executable, '-c', code], cwd=REPOSITORY, text=True)
    assert not {'mcap', 'rosbags', 'sqlite3', 'yaml', 'zstandard', 'lz4'} & set(loaded.split())
