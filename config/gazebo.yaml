# Settings of gazebo.launch.py, for worlds/chase.sdf. gazebo_bridge.yaml names the topics.
/**:
  ros__parameters:
    state:
      topic: gazebo/odom

    command:
      topic: gazebo/cmd_vel
      frame: body

    target:
      topic: gazebo/target

    model:
      conditioning: executed    # the pilot's climb changes sign too often to be held for a rollout

    vehicle:
      radius: 0.25              # of the propeller guard

    obstacles:
      wall:
        center: [0.0, 12.0, 2.0]
        size: [8.0, 0.4, 4.0]
