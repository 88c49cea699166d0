"""Matches predictions with what happened, and keeps a table of their errors."""
