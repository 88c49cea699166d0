"""The shell that rqt loads."""

from __future__ import annotations

from typing import Any

from rqt_gui_py.plugin import Plugin

# rqt has imported its Qt binding by now, and pyqtgraph takes the one that is loaded.
from wm_diag_ros.rqt.dashboard import Dashboard
from wm_diag_ros.rqt.link import Link


class DashboardPlugin(Plugin):
    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.setObjectName('WorldModelDashboardPlugin')
        self._link = Link(context.node.context, context.node.get_namespace())
        self._widget = Dashboard(self._link)
        if context.serial_number() > 1:
            self._widget.setWindowTitle(f'{self._widget.windowTitle()} ({context.serial_number()})')
        context.add_widget(self._widget)

    def shutdown_plugin(self) -> None:
        self._widget.timer.stop()
        self._link.close()

    def save_settings(self, plugin_settings: Any, instance_settings: Any) -> None:
        # Also for the plugin, since opening a perspective from its file clears the instance's.
        plugin_settings.set_value('dashboard', self._widget.settings())
        instance_settings.set_value('dashboard', self._widget.settings())

    def restore_settings(self, plugin_settings: Any, instance_settings: Any) -> None:
        last_used = plugin_settings.value('dashboard', '')
        self._widget.restore(instance_settings.value('dashboard', last_used))
