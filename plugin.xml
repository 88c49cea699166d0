<library path=".">
  <class name="WorldModelDashboard" type="wm_diag_ros.rqt.plugin.DashboardPlugin" base_class_type="rqt_gui_py::Plugin">
    <description>Shows whether a drone's world model can be trusted now.</description>
    <qtgui>
      <group>
        <label>Robot Tools</label>
        <icon type="theme">folder</icon>
        <statustip>Plugins related to robot tools.</statustip>
      </group>
      <label>World Model Dashboard</label>
      <icon type="theme">utilities-system-monitor</icon>
      <statustip>Levels, errors, paths and probes of the models that a monitor scores.</statustip>
    </qtgui>
  </class>
</library>
