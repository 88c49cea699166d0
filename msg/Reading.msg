# One diagnostic beside its baseline and the limits in force. NaN means none.

string name                     # of the metric, such as d2
uint8 level                     # as in Metrics; STALE where it is not judged
string note                     # why it has that level
float64 value
float64 baseline
float64 warn                    # the lower of limits.NAME.warn and the rule's own bound
float64 error
