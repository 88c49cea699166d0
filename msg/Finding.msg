# A named fault, and the repair that fits it.

string fault
string family                   # representation, dynamics, decision or interface
string evidence
string advice
