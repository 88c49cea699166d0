"""The choice of topics, and the loop that the monitor and the audit share."""
