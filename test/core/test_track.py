import numpy as np
import pytest

from wm_diag_ros.core.track import Track


@pytest.mark.parametrize('shortest', [1, 2**20 - 1, 2**22])
def test_many_times_at_once_are_bracketed_as_a_few_are(shortest):
    rng = np.random.default_rng(shortest)
    stamp = 10**18 + np.append(shortest, rng.integers(shortest, 10**7, 300)).cumsum()
    track = Track(1)
    track.append(stamp, np.zeros((len(stamp), 1)), np.zeros(len(stamp), bool))
    anywhere = rng.integers(stamp[0] - 10**8, stamp[-1] + 10**8, 20_000)
    times = np.concatenate([anywhere, stamp - 1, stamp, stamp + 1])
    few = [track.bracket(part) for part in np.array_split(times, 100)]
    assert np.array_equal(track.bracket(times), np.concatenate(few, axis=1))
