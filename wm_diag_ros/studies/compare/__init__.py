"""Did a change help? Two audits, side by side."""
