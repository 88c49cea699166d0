"""A model with a memory, audited from inside its training loop."""

import runpy

import pytest

from support import REPOSITORY

pytest.importorskip('torch')

from wm_diag_ros.models.learned import one_thread


@one_thread()
def test_each_epoch_is_scored_and_training_shows_in_the_figures():
    train = runpy.run_path(REPOSITORY / 'examples/recurrent_latent.py')['train']
    first, _, last = train(epochs=3)
    assert first['Latent/scored'] == last['Latent/scored'] > 300
    assert last['Latent/d2'] < first['Latent/d2']
    assert last['Latent/skill'] > 0.7
