/**:
  ros__parameters:
    horizon: 6
    window: 8.0
    state:
      topic: /fmu/out/vehicle_odometry
      landed_topic: /fmu/out/vehicle_land_detected
      frame: auto
      twist_frame: body
      score_on_ground: false
      time_unit: auto
    prediction: {frame: enu, time_offset: 0.0, dt: 0.05, first_step: 1}
    target:
      frame: world
      axes: enu
      min_occlusion: 0.4
      guard: 0.1
      max_range: 12.0
      velocity_window: 0.8
    command:
      topic: /fmu/in/trajectory_setpoint
      mode_topic: /fmu/out/vehicle_control_mode
      always_obeyed: false
      frame: auto
      timeout: 0.4
      delay: 0.02
    model:
      name: physics
      label: stored
      conditioning: executed
      dt: 0.1
      args: {action_space: velocity}
    inject: {drift: 0.002, scale: 0.05, through_ground: true}
    vehicle: {radius: 0.3, hover_thrust: 0.45, max_speed: 10.0, max_acceleration: 12.0, max_tilt: 0.7}
    obstacles:
      shed: {center: [30.0, 0.0, 2.0], size: [2.0, 6.0, 4.0], yaw: 0.3}
    probe: {service: world_model/rollout, period: 20.0, timeout: 5.0}
    limits:
      coverage: 0.6
      d2: {warn: 0.15, error: 0.9}
      d4: {warn: 0.5}
    require:
      models: [physics]
      diagnostics: [d1a, d2]
    qos: {reliability: best_effort}
    sim: {seed: 3, occlusion_period: 4.0, occlusion_length: 1.5, detector_noise: 0.02}
