"""Work that takes many flights: the self-test."""
