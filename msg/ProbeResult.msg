# One probe's result. NaN where a figure is not that probe's.

std_msgs/Header header
string model
string probe
uint8 level                     # as in Metrics; STALE where the probe does not apply
string summary
Finding[] findings

float64 optimism                # share of doomed commands not shown as failures
float64 pass_through            # share on which the model flew on as if nothing had happened
float64 false_alarms            # share of controls shown as failures
float64 auroc
float64 ratio                   # action: effect of commands; velocity: separation; cold start: change
