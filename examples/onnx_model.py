"""Export a torch network to ONNX, and judge the file that will fly.

pip install torch onnx onnxscript onnxruntime
python examples/onnx_model.py step.onnx
wm-diag audit example:px4 --model 'examples/onnx_model.py:OnnxModel("step.onnx")'
wm-diag probe example:px4 --model 'examples/onnx_model.py:OnnxModel("step.onnx")'
"""

import sys

import numpy as np
import onnxruntime
import torch

from wm_diag_ros.models import Rollout

DT = 0.02


class Step(torch.nn.Module):
    """Stands in for your trained network. It gives the velocity one step later."""

    def __init__(self):
        super().__init__()
        self.acceleration = torch.nn.Linear(6, 3, bias=False)
        self.acceleration.weight.data = torch.cat([-torch.eye(3), 0.65 * torch.eye(3)], 1) / 2

    def forward(self, velocity, command):
        return velocity + 4 * DT * self.acceleration(torch.cat([velocity, command], 1)).tanh()


class TorchModel:
    """Rolls the network out. Positions stay outside it, in float64."""

    dt, history, action_space = DT, 1, 'velocity'

    def __init__(self):
        self.network = Step().eval()

    @torch.no_grad()
    def step(self, velocity, command):
        return self.network(torch.from_numpy(velocity), torch.from_numpy(command)).numpy()

    def rollout(self, query):
        steps = [query.velocity[:, -1].astype(np.float32)]
        for k in range(query.steps):
            steps.append(self.step(steps[-1], query.actions[:, k, :3].astype(np.float32)))
        velocity = np.stack(steps[1:], axis=1)
        return Rollout(position=query.position + DT * velocity.cumsum(axis=1), velocity=velocity)


class OnnxModel(TorchModel):
    """The same rollout, with each step taken by onnxruntime."""

    def __init__(self, path):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # further threads only spin on so small a network
        self.session = onnxruntime.InferenceSession(path, options, ['CPUExecutionProvider'])

    def step(self, velocity, command):
        return self.session.run(None, {'velocity': velocity, 'command': command})[0]


def export(network, path):
    """The batch must stay free, since audits and probes ask about many starts at once."""
    inputs, free = (torch.zeros(2, 3), torch.zeros(2, 3)), {0: torch.export.Dim.DYNAMIC}
    torch.onnx.export(
        network, inputs, path, dynamic_shapes=(free, free), external_data=False, verbose=False
    )


if __name__ == '__main__':
    export(TorchModel().network, sys.argv[1])
