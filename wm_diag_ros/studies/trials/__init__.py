"""Closed-loop trials: how often each arm succeeds, and whether one is really better."""
