# One model, for viewers. A stale model has no readings, curves or paths.

string name
uint8 level                     # as in Metrics
string summary                  # its problems in words, the worst first
string standby                  # as in Metrics
float64 trust                   # as in Metrics
bool trust_at_least             # every scored step holds, so it may hold for longer
float64 trust_baseline
float64 skill
Finding[] findings              # the largest first
Reading[] readings

uint32 received                 # predictions in the window
uint32 scored
string[] unscored               # counts with their reasons, the commonest first

# Position error by step, in metres, over the window's rollouts that are scored for good.
float64[] lead                  # seconds
float64[] error_mean
float64[] error_p95
float64[] baseline_mean         # constant velocity

# The newest rollout: steps x 3, the mean of its samples.
float64[] predicted
float64[] target_belief
