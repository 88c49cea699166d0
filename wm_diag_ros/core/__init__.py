"""The scorer. It knows arrays only: SI units, world ENU, body FLU."""
