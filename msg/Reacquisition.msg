# One model's error about the target at the end of one occlusion.

std_msgs/Header header          # stamp: when the target was seen again
string model
float64 duration                # seconds since the target was last seen
float64 error                   # metres; the values that D3 averages
float64 baseline                # error of a line fitted to the last observations
float64 frozen                  # error of the last observation
