"""`wm-diag latent` on 200,000 transitions of 256 latent and 13 state dimensions, on one thread."""

import json

import numpy as np
from harness import SCRATCH, WM_DIAG, cost

STEPS, LATENT_WIDTH, STATE_WIDTH = 200, 256, 13


def write(path, episodes=1000):
    """Smooth random motion, seen through a random network with a little noise."""
    rng = np.random.default_rng(0)
    states = rng.normal(size=(episodes, STEPS + 2, STATE_WIDTH))
    for step in range(1, STEPS + 2):
        states[:, step] = 0.95 * states[:, step - 1] + 0.31 * states[:, step]
    previous, current, state = (
        states[:, first : first + STEPS].reshape(-1, STATE_WIDTH) for first in range(3)
    )
    inner = rng.normal(scale=0.4, size=(STATE_WIDTH, 64))
    outer = rng.normal(scale=0.2, size=(64, LATENT_WIDTH))

    def encode(seen, noise):
        seen = seen + rng.normal(scale=noise, size=seen.shape)
        return np.tanh(np.tanh(seen @ inner) @ outer).astype(np.float32)

    shares = np.array([14, 3, 3]) * episodes // 20
    np.savez(
        path,
        split=np.repeat(['fit', 'validation', 'test'], shares * STEPS),
        episode=np.arange(episodes).repeat(STEPS),
        latent=encode(state, 0.01),
        predicted_latent=encode(state, 0.1),
        shuffled_latent=encode(current, 0.3),
        state=state,
        current_state=current,
        previous_state=previous,
    )


def measure():
    SCRATCH.mkdir(parents=True, exist_ok=True)
    path, out = SCRATCH / 'latent.npz', SCRATCH / 'latent'
    write(path)
    command = 'env', 'OMP_NUM_THREADS=1', *WM_DIAG, 'latent', path, '--out', out, '--force'
    spent = cost(*command, repeats=1)
    path.unlink()
    found = json.loads((out / 'latent.json').read_text())
    return {
        'seconds': spent.seconds,
        'peak memory, MB': spent.megabytes,
        'epochs': found['decoder']['epochs'],
        'E_repr': found['e_repr'],
        'E_pred': found['e_pred'],
    }
