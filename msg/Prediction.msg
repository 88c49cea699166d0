# One rollout of a world model. SI units, world ENU, body FLU.
# A frame_id that ends in "_ned" means NED and FRD instead.
# Arrays are flat, samples x steps x width, step 1 first. Step k is valid at stamp + k * dt.
# All arrays but position may be empty.

uint8 PLANNED=0                 # on the commands that the model assumed
uint8 EXECUTED=1                # on the commands that were really flown

std_msgs/Header header          # stamp: that of the state which the rollout starts from
string model
uint8 conditioning
uint16 samples                  # 0 and 1 both mean one
float64 dt                      # seconds a step
float64[] position              # width 3
float64[] velocity              # width 3, world frame
float64[] orientation_xyzw      # width 4
float64[] angular_velocity      # width 3, body frame
float64[] position_std          # width 3
float64[] target_position       # width 3
float64[] failure_probability   # width 1
float64[] actions               # steps x any width: the commands that it assumed
