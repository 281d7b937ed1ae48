"""Write locks, snapshots and text handling, on whichever database the suite uses."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from comordo.clients.models import Client
from comordo.core.db import IS_POSTGRES, read_snapshot, write_transaction
from comordo.shop import sql


def run_in_threads(*functions):
    """Call `functions` concurrently, each on its own database connection, and return their results."""

    def call_and_close_connection(function):
        try:
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(call_and_close_connection, functions))


def test_client_and_global_write_transactions_are_serialized(shop):
    client_queryset = Client.objects.filter(pk=shop.pk)

    def increment_rate_limit(client_id):
        for _ in range(15):
            with write_transaction(client_id):
                client_queryset.update(rate_limit=client_queryset.get().rate_limit + 1)

    run_in_threads(
        lambda: increment_rate_limit(shop.pk), lambda: increment_rate_limit(shop.pk), lambda: increment_rate_limit(None)
    )
    assert client_queryset.get().rate_limit == shop.rate_limit + 45


@pytest.mark.skipif(not IS_POSTGRES, reason="SQLite has one writer at a time")
def test_write_transactions_of_different_clients_run_concurrently(shop, other_shop):
    def rename_other_shop():
        sql.execute_sql("SET lock_timeout = '5s'")
        with write_transaction(other_shop.pk):
            return Client.objects.filter(pk=other_shop.pk).update(name="Renamed")

    with write_transaction(shop.pk):
        assert run_in_threads(rename_other_shop) == [1]


def test_snapshot_neither_blocks_nor_sees_concurrent_writes(shop):
    with read_snapshot():
        assert Client.objects.get().name == "North"
        run_in_threads(lambda: Client.objects.update(name="Renamed"))
        assert Client.objects.get().name == "North"
    assert Client.objects.get().name == "Renamed"


def test_arbitrary_text_is_stored_matched_and_sorted_as_in_python(shop):
    rng, fragments = random.Random(0), [*"aB1 ,{}\"'\\%\t\nå😀", "NULL", "\\N", "%s"]
    texts = list({"".join(rng.choices(fragments, k=rng.randrange(4))) for _ in range(400)})
    with write_transaction():
        pks = sql.insert_rows(
            "shop_customer", ["customer_id"], [(text,) for text in texts], client_id=shop.pk, insert_import_id=0
        )
    query = f"SELECT customer_id, id FROM shop_customer WHERE customer_id {sql.IN_ARRAY} ORDER BY customer_id"
    assert sql.fetch_rows(query, sql.encode_array(texts[::2])) == sorted(zip(texts[::2], pks[::2], strict=True))
    assert sql.fetch_rows(query, sql.encode_array([])) == []
    assert sql.fetch_rows("SELECT id FROM shop_customer WHERE customer_id = %s", "z\0") == []


def test_altering_a_table_does_not_reuse_the_keys_of_deleted_rows(home):
    deleted_client_id = Client.objects.create(slug="deleted", name="Deleted").pk
    Client.objects.all().delete()
    name_field = Client._meta.get_field("name")
    nullable_field = copy.copy(name_field)
    nullable_field.null = True
    with connection.schema_editor() as schema_editor:
        schema_editor.alter_field(Client, name_field, nullable_field)
        schema_editor.alter_field(Client, nullable_field, name_field)
    assert Client.objects.create(slug="new", name="New").pk == deleted_client_id + 1
