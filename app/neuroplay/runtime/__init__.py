"""Runs as sequences of short slices: who computes them, in what order, and where they are kept."""
