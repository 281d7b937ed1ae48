"""The rate limit and its counters."""

import os
import shutil
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest
import redis

from comordo.api import throttling
from comordo.api.throttling import FileCounter, RedisCounter
from comordo.clients import updates
from tests.support.api import ApiClient
from tests.support.installation import find_free_port, wait_until


def test_rate_limit_applies_per_key_and_second(shop, api, monkeypatch):
    updates.update_client(shop, rate_limit=2)
    monkeypatch.setattr(throttling, "time", clock := SimpleNamespace(time=lambda: 100.5))
    responses = [api.send_request("GET", "jobs") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert (responses[2]["Retry-After"], responses[2].json()["code"]) == ("1", "rate_limited")
    ApiClient(shop.keys.public_key).get("recommendations/new")
    clock.time = lambda: 101.0
    api.get("jobs")


def test_file_counter_is_shared_between_processes(tmp_path):
    counter = FileCounter(tmp_path / "rates")
    if not (child_pid := os.fork()):
        for _ in range(20_000):
            counter.increment_count(7, 100)
        os._exit(0)
    for _ in range(20_000):
        counter.increment_count(7, 100)
    os.waitpid(child_pid, 0)
    assert [counter.increment_count(*arguments) for arguments in ((7, 100), (8, 100), (7, 101), (7, 100))] == [
        40_001,
        1,
        1,
        2,
    ]


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not on the PATH")
def test_redis_counter_is_shared_and_falls_back_to_local_counts(tmp_path):
    port = find_free_port()
    first_counter, second_counter = (
        RedisCounter(f"redis://127.0.0.1:{port}", FileCounter(tmp_path / name)) for name in "ab"
    )
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]

    def is_redis_ready():
        with suppress(redis.RedisError):
            return first_counter.redis.ping()

    assert first_counter.increment_count(7, 100) == second_counter.increment_count(7, 100) == 1
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(is_redis_ready)
            for counter in (first_counter, second_counter):
                counter.redis = redis.Redis(host="127.0.0.1", port=port)  # no timeout, in case the machine is busy
            assert [counter.increment_count(7, 110) for counter in (first_counter, second_counter, first_counter)] == [
                1,
                2,
                3,
            ]
        finally:
            server.terminate()
