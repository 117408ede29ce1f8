"""The data that labs learn from, split so that nothing leaks."""
