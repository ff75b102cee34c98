"""A real fleet on loopback, measured against a baseline in the same run: `python -m benchmarks.fleet`."""
