# Groups this package's statuses for rqt_robot_monitor:
#   ros2 run diagnostic_aggregator aggregator_node --ros-args --params-file aggregator.yaml
# A status is named after its node, so rename these with the nodes. Any namespace will do.
/**:
  ros__parameters:
    path: World model
    monitor:
      type: diagnostic_aggregator/GenericAnalyzer
      path: Monitor
      contains: ['monitor: ']
      timeout: 5.0
    model:
      type: diagnostic_aggregator/GenericAnalyzer
      path: Model host
      contains: ['model: host']
      timeout: 5.0
      discard_stale: true       # this node is optional
    prober:
      type: diagnostic_aggregator/GenericAnalyzer
      path: Probes
      contains: ['prober: ']
      timeout: 5.0
      discard_stale: true
