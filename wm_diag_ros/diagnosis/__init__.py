"""Results and their levels."""
