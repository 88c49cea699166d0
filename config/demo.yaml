# Settings of demo.launch.py. Topics are relative, so that it runs in any namespace.
/**:
  ros__parameters:
    window: 4.0                 # short, so that levels soon follow a change

    target:
      topic: sim/target
      truth_topic: sim/target_truth

    model:
      name: constant-velocity

    inject:                     # change these while it runs: ros2 param set /model inject.drift 0.01
      drift: 0.0                # metres upwards a step
      jitter: 0.0               # metres of noise a step
      forget: 0.0               # 1: a hidden target stands still

    sim:
      seed: 0
      occlusion_period: 3.0     # seconds from one occlusion to the next
      occlusion_length: 1.0
      detector_noise: 0.01      # metres on each axis
