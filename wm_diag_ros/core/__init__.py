"""What happened in a flight, as arrays: SI units, world ENU, body FLU."""
