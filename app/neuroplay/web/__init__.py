"""The HTTP and websocket face of the runtime. FastAPI is imported here and nowhere else."""
