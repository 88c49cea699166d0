"""Two models with the same one-step error, of which one flies and the other falls.

    python examples/planner/run.py results

It audits the models on one flight, lets the planner fly with each, and hands both to
`wm-diag trials`. See docs/planner-example.md.
"""

from __future__ import annotations

import argparse
import csv
import sys
from pathlib import Path

import numpy as np
from episodes import fly
from task import SETTINGS, SUCCESS

from wm_diag_ros.cli.main import main as wm_diag
from wm_diag_ros.models.faults import with_faults
from wm_diag_ros.models.loading import load_model
from wm_diag_ros.settings.files import load_settings
from wm_diag_ros.world.chase import Chase

MODEL = f'{Path(__file__).with_name("model.py")}:Lag'
FAULTS = {'drift': ['inject.drift=0.08'], 'jitter': ['inject.jitter=0.08'], 'sound': []}
ARMS = {
    'drift': ('drift', 2.0),
    'jitter': ('jitter', 2.0),
    'sound': ('sound', 2.0),
    'drift-sooner': ('drift', 0.5),
}
"""The model, and the seconds between plans. The first arm is the baseline."""
AUDITED_S = 40.0
COMMANDS = 'cmd_vx,cmd_vy,cmd_vz,cmd_yaw_rate'


def record_flight(path: Path) -> None:
    """The simulator's own chase, which no model steers."""
    chase, rows = Chase(SETTINGS), []
    while chase.time < AUDITED_S:
        chase.advance()
        rows.append([chase.time, *chase.body.position, *chase.body.velocity, *chase.command])
    header = f'time [s],x,y,z,vx,vy,vz,{COMMANDS}'
    np.savetxt(path, rows, '%.6f', ',', header=header, comments='')


def audit(flight: Path, assignments: list[str], out: Path) -> None:
    arguments = ['audit', str(flight), '--model', MODEL, '--out', str(out)]
    for assignment in (f'command.columns={COMMANDS}', 'horizon=20', *assignments):
        arguments += ['--set', assignment]
    # 1 says only that a model is bad, as two of these are.
    if wm_diag(arguments) > 1:
        sys.exit(2)


def write_trials(path: Path, episodes: int, seed: int) -> None:
    with path.open('w', newline='') as stream:
        table = csv.writer(stream)
        table.writerow(['arm', 'evaluation_seed', 'episode_id', 'success', 'steps', 'failure_code'])
        for arm, (fault, replan_s) in ARMS.items():
            settings = load_settings(None, FAULTS[fault])
            model = with_faults(load_model(MODEL, settings), settings)
            flown = zip(*fly(model, replan_s, episodes, seed), strict=True)
            for episode, (outcome, steps) in enumerate(flown):
                code = '' if outcome == SUCCESS else outcome
                table.writerow([arm, seed, episode, int(not code), steps, code])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('out', type=Path, help='a new folder for the results')
    parser.add_argument('--episodes', type=int, default=200, help='for each arm')
    parser.add_argument('--seed', type=int, default=0)
    options = parser.parse_args()
    out = options.out
    if out.exists():
        parser.error(f'{out} exists. Name a new folder.')
    if options.episodes < 1 or options.seed < 0:
        parser.error('--episodes must be 1 or more, and --seed 0 or more.')
    out.mkdir(parents=True)

    record_flight(out / 'flight.csv')
    for fault, assignments in FAULTS.items():
        print(f'\nThe audit of the model "{fault}"')
        audit(out / 'flight.csv', assignments, out / fault)
    write_trials(out / 'trials.csv', options.episodes, options.seed)
    audits = [f'--audit={arm}={out / fault}' for arm, (fault, _) in ARMS.items()]
    return wm_diag(['trials', str(out / 'trials.csv'), *audits, '--out', str(out / 'trials')])


if __name__ == '__main__':
    sys.exit(main())
