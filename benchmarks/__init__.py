"""Measurements of the running product. `make bench` runs most; `make bench ARGS=page` one."""
