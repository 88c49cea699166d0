"""Audits of one file, for the tests of ULog and CSV."""

import numpy as np

from wm_diag_ros import audit
from wm_diag_ros.core.table import join
from wm_diag_ros.errors import InputError
from wm_diag_ros.pipeline.audit import choose_in
from wm_diag_ros.pipeline.intake import Intake
from wm_diag_ros.recordings.formats import open_recording
from wm_diag_ros.settings.files import load_settings

BASELINES = ('hold', 'constant-velocity')


def settings_of(*assignments):
    return load_settings(None, assignments)


def audited(path, *assignments):
    return audit(path, BASELINES, settings_of(*assignments), keep_rows=False).report


def d2(report):
    return [report.models[name].d2.value for name in BASELINES]


def series_of(path, *assignments, action_space=None):
    """What the scorer would be fed, by stream."""
    settings = settings_of(*assignments)
    intake = Intake(settings)
    with open_recording(path, settings) as recording:
        for use in choose_in(recording, settings, action_space).uses:
            intake.add(use, recording.definitions(use.topic))
        batches = recording.read({use.topic for use in intake.readers})
        parts = [intake.convert(batch).series for batch in batches]
    return {stream: join([part[stream] for part in parts if stream in part]) for stream in parts[0]}


def damaged_copies(content, count):
    """Cut, with a piece missing, or overwritten by noise, zeros or single bytes."""
    rng = np.random.default_rng(0)
    for index in range(count):
        at, size = int(len(content) * rng.random() ** 2), int(rng.integers(1, 300))
        fillings = [b'', rng.bytes(size), bytes(size)]
        if index % 5 < len(fillings):
            yield content[:at] + fillings[index % 5] + content[at + size :]
        elif index % 5 == len(fillings):
            yield content[:at]
        else:
            changed = np.frombuffer(content, np.uint8).copy()
            places = rng.integers(0, len(content), 1 + len(content) // 5000)
            changed[places] ^= 1 << rng.integers(0, 8, len(places), np.uint8)
            yield changed.tobytes()


def outcome(path, content):
    path.write_bytes(content)
    try:
        audited(path)
    except InputError:
        return 'error'
    else:
        return 'result'
    finally:
        assert path.read_bytes() == content
