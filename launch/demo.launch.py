"""Simulator, model, monitor and prober. Try: ros2 param set /model inject.drift 0.01"""

from wm_diag_ros.nodes.launching import description, node


def generate_launch_description():
    def nodes(given):
        model = node('model', given, {'model.name': given['model']})
        return [node('sim', given), model, node('monitor', given), node('prober', given)]

    return description('demo.yaml', {'model': ('', 'Host this model instead')}, nodes)
