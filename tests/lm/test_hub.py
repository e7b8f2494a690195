import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from huggingface_hub import get_session


class Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(204)
        self.end_headers()


def test_the_hubs_client_takes_a_timeout_that_stands_for_never(monkeypatch):
    """Behind a slow mirror, people set HF_HUB_ETAG_TIMEOUT to decades. httpcore2 2.19.0 overflows on that."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)  # it would refuse this local server too
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert get_session().head(f"http://127.0.0.1:{server.server_port}", timeout=1_500_000_000).status_code == 204
