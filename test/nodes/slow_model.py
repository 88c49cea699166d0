import time

from wm_diag_ros.models.baselines import ConstantVelocity


class Slow(ConstantVelocity):
    """Five times slower than its steps."""

    def __init__(self):
        super().__init__(0.02)

    def rollout(self, query):
        time.sleep(0.1 * len(query))
        return super().rollout(query)
