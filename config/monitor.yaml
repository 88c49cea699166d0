# Settings for any stack. The values shown are the defaults, unless marked as an example.
# `wm-diag audit --config` takes the same file.
/**:
  ros__parameters:
    horizon: 30                 # the step that D2 reads
    window: 10.0                # seconds that live values cover

    state:
      topic: ""                 # empty: found by type
      truth_topic: ""           # mocap or a simulator, to score against instead of the estimate
      landed_topic: ""          # empty: found by type
      frame: auto               # enu, ned; auto is NED if the frame_id ends in _ned
      twist_frame: body         # world, for an Odometry that does not follow its definition
      score_on_ground: false

    prediction:
      # topics: [/mpc/path]     # example; without it, every Prediction topic is scored
      frame: auto
      time_offset: 0.0          # seconds added to the predictions' stamps
      # dt: 0.05                # example; for a Path whose poses share one stamp
      first_step: 0             # for such a Path: 0 if its first pose is the present, else 1

    target:                     # D1b and D3 need a target
      topic: ""                 # the detector's output
      truth_topic: ""
      frame: world              # or body
      min_occlusion: 0.5        # seconds; shorter pauses are missed frames
      guard: 0.0                # seconds; for a model that sees the target before the detector
      velocity_window: 1.0      # seconds of observations in the baseline's line

    limits:
      coverage: 0.5             # warn when a smaller share of the predictions is scored
      # d2: {warn: 0.3, error: 0.6}   # example, in metres; likewise d1a, d1b, d3, d4

    # require:                  # example
    #   models: [my-model]
    #   diagnostics: [d2, d3]
