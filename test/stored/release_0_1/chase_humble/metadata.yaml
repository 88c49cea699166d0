rosbag2_bagfile_information:
  version: 5
  storage_identifier: sqlite3
  duration:
    nanoseconds: 12959519614
  starting_time:
    nanoseconds_since_epoch: 1798914866529148346
  message_count: 677
  topics_with_message_count:
  - topic_metadata:
      name: /monitor/details
      type: wm_diag_ros/msg/Details
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 2
  - topic_metadata:
      name: /monitor/metrics/physics
      type: wm_diag_ros/msg/Metrics
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /monitor/reacquisition
      type: wm_diag_ros/msg/Reacquisition
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 6
  - topic_metadata:
      name: /prober/wall
      type: wm_diag_ros/msg/ProbeResult
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 2
  - topic_metadata:
      name: /sim/odom
      type: nav_msgs/msg/Odometry
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 325
  - topic_metadata:
      name: /sim/target
      type: geometry_msgs/msg/PointStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 214
  - topic_metadata:
      name: /world_model/prediction
      type: wm_diag_ros/msg/Prediction
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 122
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - chase_humble_0.db3
  files:
  - path: chase_humble_0.db3
    duration:
      nanoseconds: 12959519614
    starting_time:
      nanoseconds_since_epoch: 1798914866529148346
    message_count: 677
