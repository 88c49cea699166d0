import pytest


@pytest.fixture(scope='module')
def small_batches():
    """Makes a bag of a few kilobytes take many blocks and batches."""
    # Not at the top: without mcap, which rosdep lacks, no test at all would be collected.
    from wm_diag_ros.recordings.bags import chunks, mcap_file, merge, sqlite_file

    with pytest.MonkeyPatch.context() as patch:
        for module in (chunks, mcap_file, merge, sqlite_file):
            patch.setattr(module, 'BATCH_BYTES', 1500)
        yield
