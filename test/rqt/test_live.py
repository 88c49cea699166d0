"""The widget, and the plugin, on the real nodes."""

import json
import subprocess
import sys
import xml.etree.ElementTree as ET
from ast import literal_eval
from pathlib import Path

import pytest

from support.dashboard import APPLICATION
from support.graph import new_graph

# isort: split
from ament_index_python import get_package_share_directory, has_resource

from wm_diag_ros.rqt.dashboard import Dashboard
from wm_diag_ros.rqt.link import Link

SHARE = Path(get_package_share_directory('wm_diag_ros'))


def test_it_finds_the_nodes_runs_the_probes_and_notices_their_end():
    with new_graph() as graph:
        link = Link(graph.node.context, graph.namespace)
        graph.start('sim')
        model = graph.start('model', {'model.name': 'physics'})
        monitor = graph.start('monitor', {'window': 2})
        graph.start('prober', {'probe.period': 0})
        widget = Dashboard(link)

        def wait(condition):
            graph.wait(condition, meanwhile=APPLICATION.processEvents)

        def levels(table):
            return [table.item(row, 1).text() for row in range(table.rowCount())]

        try:
            wait(lambda: levels(widget.models) == ['✔ OK'] and widget.run.isEnabled())
            assert widget.monitor.currentText() == f'{graph.namespace}/monitor'
            wait(lambda: widget.models.item(0, 2).text().startswith('≥ 0.6 s ('))
            assert not widget.timeline.rows['d3'].plot.isVisible()
            assert widget.probe_note.text() == 'not probed yet'
            widget.run.click()
            wait(lambda: levels(widget.probes) == ['✔ OK'] * 6)

            monitor.stop()
            model.stop()
            wait(lambda: levels(widget.probes) == ['? STALE'] * 6)
            wait(lambda: 'Nothing from' in widget.banner.text())
            assert levels(widget.models) == ['? STALE']
        finally:
            widget.timer.stop()
            link.close()


def test_the_perspective_opens_the_plugin_that_the_package_exports():
    export = ET.parse(SHARE / 'package.xml').find('export/rqt_gui').get('plugin')
    plugin = ET.parse(export.replace('${prefix}', str(SHARE))).find('class').get('name')
    perspective = json.loads((SHARE / 'config' / 'dashboard.perspective').read_text())
    running = perspective['groups']['pluginmanager']['keys']['running-plugins']['repr']
    assert list(literal_eval(running)) == [f'wm_diag_ros/{plugin}']


@pytest.mark.skipif(not has_resource('packages', 'rqt_gui_py'), reason='needs rqt')
def test_rqt_loads_the_plugin(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CONFIG_HOME', str(tmp_path))
    perspective = SHARE / 'config' / 'dashboard.perspective'
    command = [sys.executable, '-c', 'from rqt_gui.main import main; main()']
    with (
        new_graph() as graph,
        subprocess.Popen([*command, '--perspective-file', perspective]) as rqt,
    ):
        try:
            graph.start('monitor')
            graph.wait(lambda: graph.node.count_subscribers(f'{graph.namespace}/monitor/details'))
            assert rqt.poll() is None
        finally:
            rqt.kill()
