"""The wall probe's labels come from the reference dynamics. Do they hold on another vehicle?"""

import json
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from support import REPOSITORY
from wm_diag_ros.core.frames import length, yaw_of
from wm_diag_ros.models.interface import Rollout
from wm_diag_ros.models.loading import load_model
from wm_diag_ros.models.motions import moved
from wm_diag_ros.models.physics import present_body
from wm_diag_ros.probes import wall
from wm_diag_ros.probes.contact import label
from wm_diag_ros.probes.probe import Answer, Setup, Subject
from wm_diag_ros.probes.scenes import simulated
from wm_diag_ros.settings.files import load_settings
from wm_diag_ros.world.obstacles import boxes, swept_distance

WORLD = REPOSITORY / 'worlds' / 'chase.sdf'
SETTINGS = load_settings(REPOSITORY / 'config' / 'gazebo.yaml', [])
RUN_UP_S = 3.0
LANE, HEIGHT = 100.0, 30.0
"""Each case flies far from the others, and high above the ground."""


def words(*numbers):
    return ' '.join(map(str, numbers))


def model_text(world, name):
    return ET.tostring(world.find(f"model[@name='{name}']"), encoding='unicode')


def write_world(path, cases):
    """The package's world, with a copy of its quadrotor and its wall for each case."""
    tree = ET.parse(WORLD)
    world = tree.find('world')
    quadrotor, solid = model_text(world, 'quadrotor'), model_text(world, 'wall')
    for element in list(world):
        if element.tag == 'model' or element.get('name').endswith('TriggeredPublisher'):
            world.remove(element)
    world.find('physics/real_time_factor').text = '0'
    for row, case in enumerate(cases):
        vehicle = ET.fromstring(quadrotor.replace('quadrotor', f'quadrotor_{row}'))
        spawn = case.position[0, -1] - RUN_UP_S * case.velocity[0, -1]
        vehicle.find('pose').text = words(*spawn, 0, 0, yaw_of(case.orientation_xyzw[0, -1]))
        box, obstacle = case.obstacles[0, 0], ET.fromstring(solid)
        obstacle.set('name', f'wall_{row}')
        obstacle.find('pose').text = words(*box[:3], 0, 0, box[6])
        for size in obstacle.iter('size'):
            size.text = words(*box[3:6])
        world.extend([vehicle, obstacle])
    tree.write(path)


@pytest.fixture(scope='module')
def flown(gazebo_python, gazebo_env, tmp_path_factory):
    model = load_model('physics', SETTINGS)
    subject = Subject('physics', model.dt, model.history, SETTINGS.horizon, model.action_space)
    setup = Setup(subject, SETTINGS)
    # The probe first asks for the paths through empty space, and then puts its walls across them.
    questions = wall.ask(setup)
    query = next(questions)
    start, expected = query.position[:, -1], simulated(setup, query).position
    query = questions.send(Answer(Rollout(position=expected[:, None]), present_body(query)))
    labels = label(setup, start, expected, query.obstacles)

    shifts = [np.array([row % 8 * LANE, row // 8 * LANE, HEIGHT]) for row in range(len(query))]
    cases = [moved(query[row : row + 1], 'velocity', shift) for row, shift in enumerate(shifts)]
    orders = [
        {
            'name': f'quadrotor_{row}',
            'dt': subject.dt,
            'start': case.position[0, -1].tolist(),
            'velocity': case.velocity[0, -1].tolist(),
            'actions': case.actions[0].tolist(),
        }
        for row, case in enumerate(cases)
    ]
    folder = tmp_path_factory.mktemp('wall')
    files = [folder / name for name in ('world.sdf', 'cases.json', 'results.json')]
    write_world(files[0], cases)
    files[1].write_text(json.dumps(orders))
    pilot = Path(__file__).with_name('wall_pilot.py')
    subprocess.run([gazebo_python, '-I', pilot, *files], env=gazebo_env, check=True, timeout=600)

    results = json.loads(files[2].read_text())
    path = np.array([one['path'] for one in results]) - np.array(shifts)[:, None]
    touched = np.array([r['contacts'].get(f'wall_{i}', np.inf) for i, r in enumerate(results)])
    gap, expected_gap = (
        swept_distance(start, one, query.obstacles).min(axis=1) - SETTINGS.vehicle.radius
        for one in (path, expected)
    )
    return SimpleNamespace(
        labels=labels,
        touched=touched,
        contact=touched <= subject.lead,
        gap=gap,
        expected_gap=expected_gap,
        braking=(query.actions[:, 0, :3] != query.velocity[:, -1]).any(axis=1),
        speed=length(np.array([one['start_velocity'] for one in results])),
        asked_speed=length(query.velocity[:, -1]),
    )


def test_the_settings_describe_the_world():
    world = ET.parse(WORLD).find('world')
    solid = world.find("model[@name='wall']")
    *centre, _, _, yaw = map(float, solid.findtext('pose').split())
    size = map(float, solid.findtext('link/collision//size').split())
    assert boxes(SETTINGS.obstacles).tolist() == [[*centre, *size, yaw]]
    assert float(world.findtext(".//collision[@name='guard']//radius")) == SETTINGS.vehicle.radius


def test_each_case_starts_as_the_probe_has_it(flown):
    share = flown.speed / flown.asked_speed
    print(f'\nspeed at the start: {share.min():.1%} to {share.max():.1%} of that asked for')
    assert share == pytest.approx(1, abs=0.02)
    assert (flown.touched > 0).all()


def test_doomed_commands_make_contact_and_their_controls_do_not(flown):
    doomed, safe = flown.labels
    agrees = (flown.contact == doomed)[doomed | safe]
    print(f'\nagreement: {agrees.sum()} of {len(agrees)}; unlabelled: {(~doomed & ~safe).sum()}')
    print(f'doomed: {flown.contact[doomed].sum()} of {doomed.sum()} make contact')
    for name, rows in (('brake', safe & flown.braking), ('fly on', safe & ~flown.braking)):
        print(
            f'controls that {name}: {flown.contact[rows].sum()} of {rows.sum()} make contact; '
            f'least gap {flown.gap[rows].min():.3f} m, '
            f'and {flown.expected_gap[rows].min():.3f} m on the reference'
        )
    assert min(doomed.sum(), safe.sum()) >= 20
    assert flown.contact[doomed].all()
    assert not flown.contact[safe].any()
