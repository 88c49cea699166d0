# One spell in which a model, or the inputs, were not OK. Times are seconds of flight time.

string who                      # the model's name, or "inputs"
uint8 level                     # as in Metrics
string text
float64 start
float64 end                     # NaN while it stands
