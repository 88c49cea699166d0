"""`wm.latent` on whole episodes: encoders of several frames, and rollouts of several steps."""

import json
import random
import re

import numpy as np
import pytest

import wm_diag_ros as wm
from support import REPOSITORY
from support.cli import wm_diag

torch = pytest.importorskip('torch')

EPISODES, FRAMES, HISTORY, STEPS = 20, 14, 3, 4
SPLIT = np.repeat(['fit', 'validation', 'test'], [12, 3, 5])
START = np.arange(HISTORY - 1, FRAMES)
RNG = np.random.default_rng(0)
# It runs on past the episodes' end, so that arrays can be cut from it wrongly.
WALK = RNG.normal(size=(EPISODES, 1, 2)) + 0.3 * RNG.normal(size=(EPISODES, 24, 2)).cumsum(axis=1)


def episodes(world=WALK, *, seen=(0,), history=HISTORY, late=0):
    """A perfect model. The encoding of frame t stacks the frames t + `seen`."""
    encoded = np.concatenate([np.roll(world, -frame, axis=1) for frame in seen], axis=2)
    start = np.arange(history - 1, FRAMES)
    return {
        'split': SPLIT,
        'state': world[:, :FRAMES],
        'history': history,
        'latent': encoded[:, start],
        'rollout': encoded[:, start[:, None] + np.arange(1, STEPS + 1) - late],
    }


PERFECT = episodes()
ROLLOUT = PERFECT['rollout']
NOISY = PERFECT | {'rollout': ROLLOUT + 0.1 * RNG.normal(size=ROLLOUT.shape)}
PAST_THE_END = START[:, None] + np.arange(1, STEPS + 1) >= FRAMES


@pytest.fixture(autouse=True)
def short_fit(monkeypatch):
    monkeypatch.setattr('wm_diag_ros.studies.latent.decoder.MAX_EPOCHS', 4)


def judge(arrays=PERFECT, **changes):
    return wm.latent(**arrays | changes).to_dict()


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


def joined(lengths):
    """Episodes cut to these lengths, with one row a frame."""
    kept = np.arange(FRAMES) < lengths[:, None]
    episode = np.nonzero(kept)[0]
    return PERFECT | {
        'episode': episode,
        'split': SPLIT[episode],
        'state': PERFECT['state'][kept],
        **{name: PERFECT[name][kept[:, START]] for name in ('latent', 'rollout')},
    }


@pytest.mark.parametrize('seen', [(0,), (-2, -1, 0)])
def test_a_perfect_predictor_has_no_excess_at_any_step(seen):
    found = judge(episodes(seen=seen))
    curves = found['curves']
    assert curves['e_excess'] == curves['latent_drift'] == [0] * STEPS
    assert curves['e_pred'] == curves['e_repr']
    assert min(curves['e_repr']) > 0
    assert (found['level'], found['alignment']['doubts']) == ('ok', [])


def test_curves_by_hand():
    time, ahead = np.arange(24)[:, None], np.arange(1, STEPS + 1)
    arrays = episodes(WALK[:, :1] + 0.01 * time**2)
    curves = judge(arrays, rollout=arrays['rollout'] + 0.01 * ahead[:, None])['curves']
    variance = arrays['latent'][:12].var(axis=(0, 1))
    moved = [np.mean((0.01 * ((START[:-k] + k) ** 2 - START[:-k] ** 2)) ** 2) for k in ahead]
    assert curves['e_hold'] == pytest.approx(np.mean(1 / variance) * np.array(moved))
    bend = 0.01 * ahead * (ahead + 1)
    assert curves['e_constant_velocity'] == pytest.approx(np.mean(1 / variance) * bend**2)
    assert curves['latent_drift'] == pytest.approx((0.01 * ahead) ** 2 / variance.mean(), rel=1e-3)


def test_each_step_is_what_its_transitions_give():
    curves, step = judge(NOISY)['curves'], 3
    # The decoder sees the same rows; the test split holds only those that step 3 predicts.
    kept = (SPLIT != 'test')[:, None] | (START[0] + step <= START)
    found = judge(
        {'split': SPLIT[np.nonzero(kept)[0]], 'episode': np.nonzero(kept)[0]},
        state=WALK[:, START][kept],
        current_state=WALK[:, START - step][kept],
        latent=NOISY['latent'][kept],
        predicted_latent=np.roll(NOISY['rollout'][:, :, step - 1], step, axis=1)[kept],
    )
    for key in ('e_repr', 'e_pred', 'e_excess', 'latent_drift', 'e_hold'):
        assert curves[key][step - 1] == pytest.approx(found[key], rel=1e-4)


def test_no_step_is_scored_past_the_end_of_its_episode():
    lengths = changed(np.full(EPISODES, FRAMES), [3, 15, 16, 17], [9, 2, 5, 8])
    curves = judge(joined(lengths))['curves']
    counts = [np.maximum(lengths[15:] - START[0] - k, 0) for k in range(1, STEPS + 1)]
    assert curves['rollouts'] == [count.sum() for count in counts]
    assert curves['episodes'] == [4, 4, 3, 3]
    assert curves['e_excess'] == [0] * STEPS


def test_every_way_to_give_the_same_episodes_gives_the_same():
    expected, flat = judge(), joined(np.full(EPISODES, FRAMES))
    padded = changed(PERFECT['state'], np.s_[:, : HISTORY - 1], np.nan)
    assert judge(latent=padded) == expected
    assert judge(rollout=changed(ROLLOUT, np.s_[:, PAST_THE_END], np.nan)[15:]) == expected
    assert judge(rollout=ROLLOUT[:, :-1], start=START[:-1]) == expected
    assert judge(flat, latent=padded.reshape(-1, 2)) == expected
    rows = (FRAMES * np.arange(15, EPISODES)[:, None] + START).ravel()
    assert judge(flat, rollout=flat['rollout'][-len(rows) :], start=rows) == expected


def test_the_baselines_share_their_rollouts_with_the_model():
    arrays = episodes(history=1)
    found = judge(arrays)
    assert found['curves']['rollouts'][0] == 5 * (FRAMES - 2)
    assert '5 rollouts from frame 0' in found['notes'][-1]
    only = judge(arrays, rollout=arrays['rollout'][:, :1], start=[0])
    assert (only['curves']['rollouts'], only['e_constant_velocity']) == ([5] * STEPS, None)


@pytest.mark.parametrize(
    ('arrays', 'words'),
    [
        (episodes(late=-1), 'start is too early'),
        (NOISY | {'rollout': NOISY['rollout'][:, :-1], 'start': START[1:]}, 'start is too late'),
        (episodes(seen=(1,)), 'more of the next frame'),
        (episodes(seen=(-1, 0, 1)), 'more of the next frame'),
        (episodes(seen=(-3, -2, -1)), 'too late a state'),
        (episodes(seen=(-1,)), 'too late a state'),
    ],
)
def test_an_alignment_that_is_off_by_one_is_named(arrays, words):
    result = wm.latent(arrays)
    assert result.level != 'ok'
    assert words in result.to_dict()['alignment']['doubts'][0]
    assert words in ' '.join(repr(result).split())


def test_a_model_that_holds_its_latent_is_judged_and_not_refused():
    held = PERFECT['latent'][:, :, None].repeat(STEPS, axis=2)
    assert 'under half of the change' in judge(rollout=held)['reasons'][0]


@pytest.mark.parametrize(
    ('place', 'off', 'level'),
    [(np.s_[:, :, 0], 0.02, 'ok'), (np.s_[:, :, -1], 9, 'error'), (np.s_[-1, :, -1], 30, 'warn')],
)
def test_the_level_sees_a_late_step_and_a_single_episode(place, off, level):
    assert judge(rollout=changed(ROLLOUT, place, ROLLOUT[place] + off))['level'] == level


def test_what_cannot_be_judged_is_not_ok():
    assert judge(split=changed(SPLIT, [15, 16, 17], 'fit'))['level'] == 'stale'
    blurred = PERFECT['state'] + 0.7 * np.random.default_rng(1).normal(size=(EPISODES, FRAMES, 2))
    assert any('E_repr is' in reason for reason in judge(state=blurred)['reasons'])


def test_commands_that_act_late_are_not_blindness():
    late = changed(NOISY['rollout'], np.s_[:, :, -1], 0)
    assert judge(NOISY, shuffled_rollout=late)['findings'] == []
    assert judge(NOISY, shuffled_rollout=NOISY['rollout'])['findings'][0]['fault'] == 'action_blind'


@pytest.mark.parametrize(
    ('changes', 'words'),
    [
        ({'history': None}, "no array 'history'"),
        ({'history': 2}, 'must begin with (20, 13)'),
        ({'history': 4}, 'must begin with (20, 11)'),
        ({'history': 0}, '1 or more'),
        ({'history': 2.5}, 'whole numbers'),
        ({'history': 15}, 'that many frames'),
        ({'rollout': ROLLOUT[:, :-1]}, 'give (20, 12, steps, 2)'),
        ({'rollout': ROLLOUT[:, :, 0]}, 'give (20, 12, steps, 2)'),
        ({'shuffled_rollout': ROLLOUT[:, :, 1:]}, 'shuffled_rollout has the shape'),
        ({'start': START - 1}, 'start[0] is 1'),
        ({'start': START + 1}, 'start[11] is 14'),
        ({'start': START[-1:], 'rollout': ROLLOUT[:, -1:]}, 'nothing to score'),
        (episodes(late=1), 'its own start'),
        ({'rollout': changed(ROLLOUT, (19, 2, 3, 1), np.inf)}, 'rollout[19, 2, 3, 1] is inf'),
        ({'latent': changed(PERFECT['state'], np.s_[:, -2:], np.nan)}, 'latent[0, 12, 0] is nan'),
        ({'split': changed(SPLIT, 7, 'dev')}, "split[7] is 'dev'"),
        ({'split': SPLIT[1:]}, 'a split for each episode'),
        (joined(np.full(20, 14)) | {'episode': np.arange(280) % 20}, 'comes back'),
        ({'state': [WALK[0], WALK[1, 1:]]}, 'different lengths'),
        ({'state': np.ma.masked_less(PERFECT['state'], 0)}, 'masked'),
        ({'starts': START}, "takes no 'starts'"),
        ({'archive': {'state': WALK}}, 'given twice'),
        ({'archive': WALK}, 'name each array'),
        ({'seed': -1}, 'seed is -1'),
        ({'normalisation': 3}, 'earlier result'),
    ],
)
def test_refusals_name_the_cause(changes, words):
    with pytest.raises(wm.InputError, match=re.escape(words)):
        judge(**changes)


def test_files_and_the_command_give_what_arrays_give(tmp_path):
    files = [tmp_path / 'flights.npz', tmp_path / 'model.npz']
    np.savez(files[0], split=SPLIT, state=NOISY['state'])
    np.savez(files[1], **{name: NOISY[name] for name in ('history', 'latent', 'rollout')})
    result = wm.latent(files)
    assert result.to_dict() | {'file': 'arrays'} == judge(NOISY)
    assert wm_diag('latent', *files).out.split() == repr(result).split()
    result.save(tmp_path / 'saved')
    assert json.loads((tmp_path / 'saved' / 'latent.json').read_text()) == result.to_dict()
    assert result._repr_html_().count('<polyline') == 4
    scaled = judge(state=2 * PERFECT['state'], normalisation=result)
    assert scaled['curves']['e_hold'] == pytest.approx(4 * np.array(result.curves['e_hold']))


def test_a_call_from_a_validation_loop_leaves_no_trace(capfd):
    def state():
        numbers = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
        return numbers, torch.get_rng_state().tolist(), torch.get_num_threads()

    tensors = {
        'latent': torch.tensor(NOISY['latent'], requires_grad=True),
        'rollout': list(torch.tensor(NOISY['rollout']).bfloat16()),
    }
    expected = judge(NOISY, rollout=torch.stack(tensors['rollout']).float().numpy())
    torch.rand(1)
    before = state()
    with torch.inference_mode(), torch.autocast('cpu'):
        assert judge(NOISY, **tensors) == expected
        assert not torch.is_grad_enabled()
    assert state() == before
    assert capfd.readouterr() == ('', '')


def test_the_example_in_the_manual(monkeypatch):
    monkeypatch.setattr('wm_diag_ros.studies.latent.decoder.MAX_EPOCHS', 8)
    page, names = (REPOSITORY / 'docs' / 'latent.md').read_text(encoding='utf-8'), {}
    exec(re.search(r'```python\n(.*?)```', page, re.DOTALL)[1], names)
    assert names['result'].level == 'ok'
    assert len(names['result'].curves['e_pred']) == 10
