"""Users' files, read into the plain form that labs load. Nothing here imports torch, so a reader starts quickly."""
