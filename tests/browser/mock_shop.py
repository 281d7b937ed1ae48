"""A shop's site and a mock of the API, as two origins on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

WIDGET_PATH = Path(__file__).parents[2] / "static" / "widget.js"
CONTENT_SECURITY_POLICY = "style-src 'none'; require-trusted-types-for 'script'"


def build_item(number, **fields):
    """Return the API's item for product `number`, with `fields` overridden."""
    return {
        "product_id": f"p{number}",
        "name": f"Product {number}",
        "url": f"/products/p{number}",
        "reason": "Because you bought Tea",
        "price": 1299.5,
        "currency": "SEK",
    } | fields


class MockShop:
    """Tests set `html`, `items` and `status`, clear `is_responding` to block the API, and read the recorded calls."""

    def __init__(self):
        self.html, self.items, self.status = "", [build_item(number) for number in range(12)], 200
        self.key, self.queries, self.events, self.headers = "pk_test", [], [], []
        self.events_response = {"results": [{"status": "stored", "reason": None}]}
        self.is_responding = threading.Event()
        self.is_responding.set()
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), MockShopHandler) for _ in range(2)]
        self.url, self.api_url = (f"http://127.0.0.1:{server.server_port}" for server in self.servers)
        for server in self.servers:
            server.shop = self
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.is_responding.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()


class MockShopHandler(BaseHTTPRequestHandler):
    def do_OPTIONS(self):
        self.server.shop.is_responding.wait()
        self.send_text("")

    def do_POST(self):
        self.server.shop.events += json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_text(json.dumps(self.server.shop.events_response))

    def do_GET(self):
        shop, url = self.server.shop, urlsplit(self.path)
        if url.path == "/static/widget.js":
            self.send_text(WIDGET_PATH.read_text(), "text/javascript")
        elif url.path.startswith("/api/v1/recommendations/"):
            shop.is_responding.wait()
            query = parse_qs(url.query)
            shop.queries.append({"placement": url.path.rpartition("/")[2], **query})
            shop.headers.append(self.headers)
            if query.get("token") == ["expired"]:
                self.send_text('{"code": "invalid_token", "detail": "Expired."}', status=403)
            else:
                self.send_text(json.dumps({"id": "list-1", "locale": "sv-SE", "items": shop.items}), status=shop.status)
        else:
            script = f'<script async src="{shop.api_url}/static/widget.js" data-key="{shop.key}"></script>'
            body = shop.html if url.path == "/" else "A product"
            self.send_text(f"<!doctype html><html lang=en><title>Shop</title>{script}<body>{body}", "text/html")

    def send_text(self, text, content_type="application/json", status=200):
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        self.send_header("Access-Control-Allow-Origin", self.server.shop.url)
        self.send_header("Access-Control-Allow-Headers", "Authorization, Content-Type")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
