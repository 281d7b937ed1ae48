"""An API client, and a traffic generator that records which events the server acknowledged."""

import itertools
import secrets
import threading
import time

import urllib3

from tests.support.installation import wait_until

NO_RESPONSE = 0


class ApiClient:
    """Calls the API at `url` with the secret `key`."""

    def __init__(self, url, key):
        self.url, self.key = url, key
        self.pool = urllib3.PoolManager(retries=False, timeout=60, maxsize=4)

    def send_request(self, method, path, body=None, **options):
        headers = {"Authorization": f"Bearer {self.key}"}
        return self.pool.request(method, f"{self.url}/api/v1/{path}", json=body, headers=headers, **options)

    def request_json(self, method, path, body=None, **options):
        """Send a request, assert that it succeeded, and return its JSON body."""
        response = self.send_request(method, path, body, **options)
        assert response.status < 300, response.data
        return response.json()

    def get_recommendations(self, customer="c1"):
        """Return the model version and the product ids of the `for-you` list of `customer`."""
        response = self.request_json("GET", f"recommendations/for-you?customer={customer}")
        return response["model"], [item["product_id"] for item in response["items"]]

    def is_known_customer(self, customer):
        return customer not in self.request_json("GET", f"recommendations/for-you?customer={customer}")["unknown"]

    def start_import(self, text, file_name="orders.csv"):
        return self.request_json("POST", "imports?train=false", fields={"file": (file_name, text)})["number"]

    def start_training(self, algorithm="popular"):
        return self.request_json("POST", "training", {"algorithm": algorithm})["number"]

    def get_job(self, number):
        return self.request_json("GET", f"jobs/{number}")

    def wait_for_job(self, number, timeout_seconds=120):
        return wait_until(lambda: (job := self.get_job(number))["finished"] and job, timeout_seconds)

    def wait_for_result(self, number, timeout_seconds=120):
        """Wait for the job `number`, assert that it succeeded, and return its result."""
        job = self.wait_for_job(number, timeout_seconds)
        assert job["status"] == "done", job["error"]
        return job["result"]

    def get_version_statuses(self):
        return {version["model"]: version["status"] for version in self.request_json("GET", "models")["items"]}

    def wait_for_all_jobs(self, timeout_seconds=120):
        wait_until(lambda: all(job["finished"] for job in self.request_json("GET", "jobs")["items"]), timeout_seconds)


class TrafficGenerator:
    """Requests recommendations on one thread and posts events on another, for the duration of a `with` block."""

    def __init__(self, api, customers=("c1",), products=("tea-0",), interval_seconds=0.1):
        self.api, self.interval_seconds = api, interval_seconds
        self.customers, self.products = itertools.cycle(customers), itertools.cycle(products)
        self.reads, self.writes = [], []  # status and seconds
        self.acknowledged = []
        self._is_stopped = threading.Event()
        self._threads = [
            threading.Thread(target=self._run_loop, args=[send_request])
            for send_request in (self._request_recommendations, self._post_event)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._is_stopped.set()
        for thread in self._threads:
            thread.join()

    def get_statuses(self):
        return {status for status, _ in self.reads + self.writes}

    def wait_for_successes(self, count=3):
        """Wait until `count` further consecutive reads, and as many writes, have succeeded."""
        for samples in (self.reads, self.writes):
            start = len(samples)
            wait_until(
                lambda samples=samples, start=start: [status for status, _ in samples[start:][-count:]] == [200] * count
            )

    def count_lost_events(self):
        """Send the acknowledged events again, and return how many the server did not report as duplicates."""
        assert self.acknowledged
        batches = (self.acknowledged[start : start + 5_000] for start in range(0, len(self.acknowledged), 5_000))
        return sum(len(batch) - self.api.request_json("POST", "events", batch)["duplicates"] for batch in batches)

    def _run_loop(self, send_request):
        while not self._is_stopped.wait(self.interval_seconds):
            send_request()

    def _request_recommendations(self):
        self._send_timed_request(self.reads, "GET", f"recommendations/for-you?customer={next(self.customers)}")

    def _post_event(self):
        event_id = secrets.token_hex(8)
        event = {
            "type": "view",
            "visitor_id": event_id[:2] * 16,
            "product_id": next(self.products),
            "event_id": event_id,
        }
        if self._send_timed_request(self.writes, "POST", "events", [event]) == 200:
            self.acknowledged.append(event)

    def _send_timed_request(self, samples, *request):
        started = time.perf_counter()
        try:
            status = self.api.send_request(*request).status
        except urllib3.exceptions.HTTPError:
            status = NO_RESPONSE
        samples.append((status, time.perf_counter() - started))
        return status
