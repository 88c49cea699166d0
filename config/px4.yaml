# Settings beside PX4. monitor.yaml shows more keys; `wm-diag audit --config` takes the same file.
/**:
  ros__parameters:
    horizon: 30                 # the step that D2 reads
    window: 10.0                # seconds that live values cover

    state:
      # Empty finds /fmu/out/vehicle_odometry, else vehicle_local_position, with or without a
      # version suffix. With several vehicles, launch with namespace:=px4_1.
      topic: ""
      # Time on the ground is left out by /fmu/out/vehicle_land_detected. If your firmware does
      # not publish it, add it to dds_topics.yaml.
      score_on_ground: false

    prediction:
      # Predictions are ENU, unless their frame_id ends in _ned or this says ned.
      frame: auto
      # Stamp each with timestamp_sample of its state, and this stays 0.
      time_offset: 0.0

    qos:
      reliability: auto         # PX4 publishes best effort, which a reliable subscriber never hears

    # limits:                   # example, in metres; without limits, the baselines set the levels
    #   d2: {warn: 0.3, error: 0.6}
