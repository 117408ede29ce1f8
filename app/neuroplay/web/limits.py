"""Limits on what a client may send or wait for."""

MAX_BODY_BYTES = 2**20
MAX_MESSAGE_BYTES = 2**16
MAX_WAIT_SECONDS = 3600
MAX_NAME_LENGTH = 200
MIN_SPEED, MAX_SPEED = 0.01, 1e9
