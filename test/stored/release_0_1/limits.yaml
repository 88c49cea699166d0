# Limits for "constant-velocity", aimed at 1 false alarms an hour.
# Fitted on 0.8 minutes; 0 alarms in 0.4 others.
# The flights are too short to support 1 false alarms an hour, so the limits are extrapolated. They can vouch for 450 an hour; 1 takes 9 hours of flight.
# limits.d1a.warn is 3.4 times the usual peak, and replaces the default rule: a smaller fault will pass. Allow more false alarms, or delete that line.
# limits.d2.warn is 6.1 times the usual peak, and replaces the default rule: a smaller fault will pass. Allow more false alarms, or delete that line.
# limits.d4.warn is 3.2 times the usual peak, and replaces the default rule: a smaller fault will pass. Allow more false alarms, or delete that line.
/**:
  ros__parameters:
    "horizon": 30
    "window": 10.0
    "limits.d1a.warn": 0.0109
    "limits.d2.warn": 1.31
    "limits.d4.warn": 0.0189
