"""Audits that are long or wide keep their results, and bound what they hold."""

import mmap
import tempfile

import numpy as np
import pytest

import wm_diag_ros as wm
from support.data import PX4_FLIGHT
from support.models import Straight
from wm_diag_ros.engine import shelf
from wm_diag_ros.engine.pending import Pending


def test_evidence_on_disk_gives_the_same_files(tmp_path, monkeypatch):
    def files(name):
        wm.audit(PX4_FLIGHT, 'physics', {'inject.drift': 0.01}).save(tmp_path / name)
        return (tmp_path / name / 'predictions.csv').read_text()

    def result():
        return wm.audit(PX4_FLIGHT, 'physics', {'inject.drift': 0.01}).to_dict()['models']

    in_memory = files('memory'), result()
    monkeypatch.setattr(shelf, 'IN_MEMORY', 0)
    monkeypatch.setattr(shelf, '_FILE', 2**16)
    on_disk = files('disk'), result()
    for one in (*in_memory[1].values(), *on_disk[1].values()):
        one.pop('inference', None)
    assert on_disk == in_memory


def test_only_what_exceeds_the_budget_goes_to_disk(monkeypatch):
    monkeypatch.setattr(shelf, 'IN_MEMORY', 1000)
    put, values = shelf.Shelf().put, np.arange(100.0)
    first, second = put(values), put(values[::-1])
    shelf.release()
    assert (first is values, type(second.base)) == (True, mmap.mmap)
    assert second.tolist() == values[::-1].tolist()


def test_no_room_on_disk_is_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, 'IN_MEMORY', 0)
    monkeypatch.setattr(tempfile, 'tempdir', str(tmp_path / 'absent'))
    with pytest.raises(wm.InputError, match='Set TMPDIR'):
        wm.audit(PX4_FLIGHT, 'constant-velocity')


def test_wide_rollouts_are_made_a_few_at_a_time_and_never_wait(monkeypatch):
    sizes, waiting, settle = [], [], Pending.settle

    def widen(rollout, query, part):
        rollout.position = rollout.position[:, None].repeat(64, axis=1)
        sizes.append(rollout.position.size // 3)

    def watched(self, *args, **how):
        settle(self, *args, **how)
        waiting.append(sum(len(one) for parts in self._pending.values() for one in parts))

    monkeypatch.setattr(Pending, 'settle', watched)
    monkeypatch.setattr('wm_diag_ros.recordings.bags.storage.BATCH_BYTES', 2**17)
    wm.audit(PX4_FLIGHT, Straight(widen, dt=0.1), {'horizon': 100})
    assert max(sizes) <= 2**20 < sum(sizes) / 4
    assert set(waiting) == {0}
