# One model's diagnostics over the monitor's window. Errors are in metres. NaN means no data.

uint8 OK=0
uint8 WARN=1
uint8 ERROR=2
uint8 STALE=3

std_msgs/Header header          # stamp: that of the newest state
string model
uint8 conditioning              # as in Prediction
uint8 level
string standby                  # with STALE: why nothing is scored though all is well, as when parked

float64 trust                   # seconds ahead for which 95% of its positions are within tolerance
float64 trust_baseline
float64 skill                   # 1 - d2 / d2_baseline

float64 d1a                     # mean one-step position error
float64 d1a_baseline
float64 d1b                     # mean one-step error of vehicle and target together
float64 d1b_baseline
float64 d2                      # mean position error at the horizon
float64 d2_baseline
float64 d3                      # mean target error at the end of an occlusion
float64 d3_baseline
float64 d4                      # 95th percentile of the one-step position error
float64 d4_baseline

float64 lead                    # seconds from a rollout's start to D2's step
float64 rate                    # predictions a second
float64 age                     # median seconds from a rollout's start to its arrival
uint32 received                 # predictions in the window
uint32 scored

Reading[] others                # metrics that have no field above
