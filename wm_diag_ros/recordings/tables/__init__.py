"""Flights with a row for each instant: CSV, Parquet, arrays, .npz and HDF5."""
