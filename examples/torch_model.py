"""A torch model. wm-diag audit RECORDING --model examples/torch_model.py:Lag"""

import torch

from wm_diag_ros.models import Query, Rollout


class Lag(torch.nn.Module):
    """The velocity follows the command, with a lag."""

    dt, history, action_space = 0.02, 1, 'velocity'

    def __init__(self, gain: float = 0.65, seconds: float = 0.5):
        super().__init__()
        self.change = torch.nn.Linear(6, 3, bias=False, dtype=torch.float64)
        self.change.weight.data = (
            torch.cat([-torch.eye(3), gain * torch.eye(3)], 1).double() / seconds
        )

    def rollout(self, query: Query) -> Rollout:
        velocities = [torch.as_tensor(query.velocity[:, -1])]
        for command in torch.as_tensor(query.actions[..., :3]).unbind(1):
            velocities.append(
                velocities[-1] + self.dt * self.change(torch.cat([velocities[-1], command], 1))
            )
        velocity = torch.stack(velocities[1:], 1)
        position = torch.as_tensor(query.position) + self.dt * velocity.cumsum(1)
        return Rollout(position=position, velocity=velocity)
