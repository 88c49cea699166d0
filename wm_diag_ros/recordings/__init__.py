"""Recorded flights, whatever their file format."""
