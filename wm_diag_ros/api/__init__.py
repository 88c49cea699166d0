"""The Python API. It does the work; the command line parses, calls it and shows the result."""
