"""A real server and a real browser, for the tests and the benchmarks."""
