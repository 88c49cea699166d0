"""The monitor, beside any stack."""

from wm_diag_ros.nodes.launching import MODEL_ARGUMENT, description, monitor_and_model


def generate_launch_description():
    arguments = {'state_topic': ('', 'The state, if there are several'), **MODEL_ARGUMENT}
    return description(
        'monitor.yaml',
        arguments,
        lambda given: monitor_and_model(given, {'state.topic': given['state_topic']}),
    )
