"""A local file server that can be told to misbehave."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def mirror(files, cut_after=None, ranges=True):
    """Serves `files` by path. The first answer breaks off after `cut_after` bytes. Notes each request's offset."""
    offsets = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in files:
                return self.send_error(404)
            offsets.append(int(self.headers.get("range", "bytes=0-")[6:-1]) if ranges else 0)
            body = files[self.path][offsets[-1] :]
            self.send_response(416 if not body else 206 if offsets[-1] else 200)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body[:cut_after] if len(offsets) == 1 else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", offsets
        server.shutdown()
