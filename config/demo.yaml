# Settings of demo.launch.py. Topics are relative, so that it runs in any namespace.
/**:
  ros__parameters:
    window: 4.0                 # short, so that levels soon follow a change

    target:
      topic: sim/target
      truth_topic: sim/target_truth

    model:
      name: physics

    obstacles:                  # the simulator builds them, and model and prober know of them
      wall:
        center: [0.0, 11.5, 2.0]
        size: [8.0, 0.4, 4.0]

    probe:
      period: 10.0              # seconds between runs; 0: only on request

    inject:                     # change these while it runs: ros2 param set /model inject.drift 0.01
      drift: 0.0                # metres upwards a step
      jitter: 0.0               # metres of noise a step
      forget: 0.0               # 1: a hidden target stands still
      through_walls: false      # only the wall probe can see this one

    sim:
      seed: 0
      occlusion_period: 3.0     # seconds from one occlusion to the next
      occlusion_length: 1.0
      detector_noise: 0.01      # metres on each axis
