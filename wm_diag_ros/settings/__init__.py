"""One schema for ROS parameters, parameter files and the command line."""

from wm_diag_ros.settings.schema import Settings

__all__ = ['Settings']
