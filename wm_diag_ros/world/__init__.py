"""The simulated vehicle and its scene."""
