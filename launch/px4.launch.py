"""The monitor, beside PX4. px4_msgs of the firmware's release must be sourced."""

from wm_diag_ros.nodes.launching import MODEL_ARGUMENT, description, monitor_and_model


def generate_launch_description():
    return description('px4.yaml', MODEL_ARGUMENT, monitor_and_model)
