# For ros_gz_bridge's parameter_bridge. Everything flows out of Gazebo, the commands too.
- ros_topic_name: /clock
  gz_topic_name: /clock
  ros_type_name: rosgraph_msgs/msg/Clock
  gz_type_name: gz.msgs.Clock
  direction: GZ_TO_ROS

- ros_topic_name: gazebo/odom
  gz_topic_name: /model/quadrotor/odometry
  ros_type_name: nav_msgs/msg/Odometry
  gz_type_name: gz.msgs.Odometry
  direction: GZ_TO_ROS
  publisher_queue: 200

- ros_topic_name: gazebo/cmd_vel
  gz_topic_name: /quadrotor/cmd_vel
  ros_type_name: geometry_msgs/msg/Twist
  gz_type_name: gz.msgs.Twist
  direction: GZ_TO_ROS
  publisher_queue: 200

- ros_topic_name: gazebo/target
  gz_topic_name: /model/target/odometry
  ros_type_name: nav_msgs/msg/Odometry
  gz_type_name: gz.msgs.Odometry
  direction: GZ_TO_ROS
  publisher_queue: 200
