"""The wm-diag command."""
