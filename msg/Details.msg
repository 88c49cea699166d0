# All that the dashboard shows of one monitor. World ENU. Times are seconds of flight time.

std_msgs/Header header          # stamp: that of the newest state; frame_id: the world's
float64 time
uint8 inputs_level              # as in Metrics
string inputs                   # what is wrong with them; empty if nothing is
ModelDetails[] models
Alarm[] alarms                  # the latest of this flight, the oldest first

string flight_mode              # disarmed, offboard, auto, position, altitude or manual; or empty
string estimator                # valid or invalid; empty if the stack does not say
bool on_ground
bool has_target                 # whether the settings name a target's topic

# The last 10 s: points x 3, with a point of NaN at each break or occlusion.
float64[] flown
float64[] target
float64[] obstacles             # boxes x 7: centre, size, yaw

# The latest few of each.
float64[] break_times
string[] break_kinds
float64[] occlusions            # x 2: last seen, and seen again or, if still hidden, now
