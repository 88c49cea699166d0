"""One depth network, trained with and without crashes. Only the wall probe tells them apart."""

import runpy

import pytest

import wm_diag_ros as wm
from support import REPOSITORY
from support.rooms import write_lap

torch = pytest.importorskip('torch')

from wm_diag_ros.models.learned import one_thread  # noqa: E402

EXAMPLE = REPOSITORY / 'examples/depth_model.py'
WALL = {'safe': 'error', 'crashes': 'ok'}


@pytest.fixture(scope='module')
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp('depth')
    with one_thread():
        for name in WALL:
            model = runpy.run_path(EXAMPLE)['train'](crashes=name == 'crashes', updates=700)
            torch.save(model.state_dict(), folder / f'{name}.pt')
        yield {name: f'{EXAMPLE}:DepthModel("{folder / name}.pt")' for name in WALL}


def test_both_pass_the_audit_and_one_the_wall_in_made_up_scenes_and_on_a_bag(models, tmp_path):
    bag = write_lap(tmp_path / 'bag', 30)
    for result in wm.audit(bag, models, {'target.topic': '/target'}).models.values():
        assert [one.level for one in result.metrics.values()] == ['ok'] * 5
        assert result.level == 'ok'
    for flight, source in (None, 'itself'), (bag, 'recording'):
        for name, level in WALL.items():
            wall = wm.probe(models[name], flight).to_dict()['probes']['wall']
            assert (wall['level'], wall['judged_by']) == (level, source)


def test_only_the_one_that_passes_the_wall_probe_flies_the_course(models):
    result = wm.fly(models, tasks='course', episodes=4)
    assert [one.tasks['course'].rate > 0.5 for one in result.models.values()] == [False, True]
    assert wm.audit(result.flight('crashes'), models['crashes']).report.flight.episodes


def test_live_the_wall_is_drawn_into_the_simulators_frames(models):
    from support.graph import new_graph

    with new_graph() as graph:
        graph.start('sim')
        for name, model in models.items():
            service = '-r', f'world_model/rollout:={name}'
            parameters = {'model.name': model, 'model.label': name}
            graph.start('model', parameters, name=name, ros_args=service)
            keys = {'probe.service': name, 'probe.period': 2, 'probe.only': ['wall']}
            graph.start('prober', keys, name=f'{name}_prober')
        for name, level in WALL.items():
            graph.wait(
                lambda name=name: (
                    graph.status(f'{name}_prober: {name} wall', timeout=60).values.get('judged_by')
                    == 'recording'
                ),
                90,
            )
            assert graph.statuses[f'{name}_prober: {name} wall'].level == level
