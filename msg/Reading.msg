# One diagnostic beside its baseline and the limits in force, in metres. NaN means none.

string name                     # d1a, d1b, d2, d3 or d4
uint8 level                     # as in Metrics; STALE where it is not judged
string note                     # why it has that level
float64 value
float64 baseline
float64 warn                    # limits.NAME.warn, or else the default rule's bound
float64 error
