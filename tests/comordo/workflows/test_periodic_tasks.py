"""The tasks that run once a minute."""

from datetime import timedelta

from django.utils import timezone

from comordo.clients.models import Client
from comordo.workflows import periodic_tasks
from tests.support import shops


def test_due_training_is_enqueued_once_and_only_for_a_client_with_orders(shop, other_shop, caplog):
    shops.seed_shop(shop)
    Client.objects.update(created_at=timezone.now() - timedelta(days=2))
    periodic_tasks.run_periodic_tasks()
    periodic_tasks.run_periodic_tasks()
    assert (shop.jobs.filter(kind="train").count(), other_shop.jobs.count()) == (1, 0)
    assert caplog.records == []
