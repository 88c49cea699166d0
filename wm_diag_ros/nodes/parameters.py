"""The settings, as a node's ROS parameters."""

from __future__ import annotations

import array
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult

from wm_diag_ros.errors import InputError
from wm_diag_ros.settings import Settings
from wm_diag_ros.settings.keys import belongs_to_ros, from_keys, to_keys


class Parameters:
    """`settings` follows what `ros2 param set` changes."""

    def __init__(self, node: Any) -> None:
        self.changeable: tuple[str, ...] = ()
        """The groups, such as `limits.`, that the node follows while it runs."""
        given = {key: _plain(one.value) for key, one in node.get_parameters_by_prefix('').items()}
        self.settings: Settings = from_keys(given)
        for key, value in to_keys(self.settings).items():
            # Dynamic, so that 10 is as good as 10.0, and a limit can be cleared.
            descriptor = ParameterDescriptor(dynamic_typing=True)
            if key in given:
                node.set_descriptor(key, descriptor)
            else:  # `ros2 param dump` would write a null, which no parameter file may hold
                node.declare_parameter(key, '' if value in (None, []) else value, descriptor)
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Any]) -> Any:
        changes = {one.name: _plain(one.value) for one in parameters}
        try:
            settings = from_keys(changes, self.settings)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        before, after = to_keys(self.settings), to_keys(settings)
        for key in changes:
            fixed = not key.startswith(self.changeable) and not belongs_to_ros(key)
            if fixed and before.get(key) != after.get(key):
                reason = f'{key} is read once. Restart the node to change it.'
                return SetParametersResult(successful=False, reason=reason)
        self.settings = settings
        return SetParametersResult(successful=True)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, array.array) else value
