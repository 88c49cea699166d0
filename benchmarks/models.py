"""What replaying a flight adds to the time inside a small torch model, and the probes' time."""

import time

from real_flights import DATA, fitted

from wm_diag_ros.api.load import as_flight
from wm_diag_ros.models.loading import load_model
from wm_diag_ros.models.runner import Runner
from wm_diag_ros.pipeline.audit import audit
from wm_diag_ros.pipeline.probing import probe
from wm_diag_ros.settings import Settings


class Timed(Runner):
    """Times the replay: choosing starts, building queries, calling, and checking the answers."""

    replay = inside = 0.0

    def __init__(self, model):
        super().__init__('timed', model)
        rollout = model.rollout

        def timed(query):
            began = time.perf_counter()
            answer = rollout(query)
            self.inside += time.perf_counter() - began
            return answer

        model.rollout = timed

    def predict(self, flight, until, **how):
        began = time.perf_counter()
        batches = list(super().predict(flight, until, **how))
        self.replay += time.perf_counter() - began
        return iter(batches)


def measure():
    rows = []
    for _ in range(5):
        runner, began = Timed(fitted()), time.perf_counter()
        audit([as_flight(DATA / 'px4_sitl/velocity_sines')], Settings(), [runner])
        rows.append((runner.inside, runner.replay, time.perf_counter() - began))
    inside, replay, whole = map(min, zip(*rows, strict=True))
    began = time.perf_counter()
    probe('physics', load_model('physics', Settings()), Settings())
    return {
        'inside the fitted model, s': inside,
        'added by the replay, %': 100 * (replay / inside - 1),
        'added by reading, scoring and all else, %': 100 * (whole - replay) / inside,
        'all probes on physics, s': time.perf_counter() - began,
    }
