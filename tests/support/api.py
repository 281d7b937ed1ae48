"""A REST API client on Django's test client."""

import json
from urllib.parse import urlencode

from django.test import Client


class ApiClient:
    """`api.get("jobs", limit=2)` asserts the response's status code, and returns its parsed JSON body."""

    def __init__(self, key, **headers):
        self.http_client = Client(headers={"Authorization": f"Bearer {key}"} | headers)

    def send_request(self, method, path, body=None, **query):
        data = "" if body is None else json.dumps(body)
        return self.http_client.generic(
            method, f"/api/v1/{path}?{urlencode(query, doseq=True)}", data, "application/json"
        )

    def request_json(self, method, path, body=None, status=200, **query):
        response = self.send_request(method, path, body, **query)
        assert response.status_code == status, response.content
        payload = response.json() if response.content else None
        assert status < 400 or payload.keys() == {"code", "detail"}
        return payload

    def get(self, path, **options):
        return self.request_json("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.request_json("POST", path, body, **options)

    def put(self, path, body, **options):
        return self.request_json("PUT", path, body, **options)

    def patch(self, path, body, **options):
        return self.request_json("PATCH", path, body, **options)

    def delete(self, path, **options):
        return self.request_json("DELETE", path, **options)

    def get_recommended_ids(self, placement="for-you", **query):
        return [item["product_id"] for item in self.get(f"recommendations/{placement}", **query)["items"]]
