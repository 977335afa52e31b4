"""Models of data: one protocol, a file per family, one comparison."""
