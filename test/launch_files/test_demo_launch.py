import unittest

import pytest

from support.graph import new_graph

launch_testing = pytest.importorskip('launch_testing', reason="needs ROS 2's launch_testing")

from ament_index_python import get_package_share_directory  # noqa: E402
from launch import LaunchDescription  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402
from launch_testing.actions import ReadyToTest  # noqa: E402
from launch_testing.asserts import assertExitCodes  # noqa: E402


@pytest.mark.launch_test
def generate_test_description():
    file = f'{get_package_share_directory("wm_diag_ros")}/launch/demo.launch.py'
    demo = IncludeLaunchDescription(file, launch_arguments={'namespace': 'launched'}.items())
    return LaunchDescription([demo, ReadyToTest()])


class TestWhileRunning(unittest.TestCase):
    def test_all_five_diagnostics_are_ok_until_a_fault_is_injected(self):
        with new_graph('/launched') as graph:
            for name in ('D1a', 'D1b', 'D2', 'D3', 'D4'):
                assert int(graph.status(f'monitor: physics {name}', 'ok').values['n'])
            assert graph.status('prober: physics wall', 'ok').values['optimism'] == '0'
            assert graph.set_parameter('model', 'inject.drift', 0.01).successful
            graph.status('monitor: physics D1a', 'warn')


@launch_testing.post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_every_node_ended_cleanly(self, proc_info):
        assertExitCodes(proc_info)
