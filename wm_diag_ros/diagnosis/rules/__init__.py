"""The rules. Each is a pure function that gives issues, and stands in one list."""
