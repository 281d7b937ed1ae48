"""With 200 trained clients on one server, its memory and open files level off."""

import json
from pathlib import Path

from tests.benchmarks import deployment
from tests.benchmarks.timing import report_limit
from tests.operations.api_clients import ApiClient

CLIENT_COUNT = max(int(200 * deployment.SIZE_FACTOR), 2)


def run_benchmark(data_directory):
    with deployment.run_instance() as instance:
        paths = instance.write_shop_files(500, 200, 5_000)
        script = f"from {__name__} import create_trained_clients; create_trained_clients({list(map(str, paths))})"
        apis = [ApiClient(instance.url, key) for key in json.loads(instance.run_command("shell", "-v0", "-c", script))]
        customers = deployment.read_distinct_ids(paths[0], "customer_id", 20)
        apis[0].get_recommendations(customers[0])
        print(f"    one client: {instance.get_memory_mb():,.0f} MB of memory")
        memory_mb = []
        for round_number in range(1, 5):
            for api in apis:
                # Changing a placement forces a reload of the model.
                api.request_json("PUT", "placements/spare", {"kind": "popular", "length": round_number})
                assert all(api.get_recommendations(customer)[0] == "v1" for customer in customers)
            memory_mb.append(instance.get_memory_mb())
            open_file_count = max(process.num_fds() for process in instance.get_child_processes())
            print(
                f"    round {round_number} of {CLIENT_COUNT} clients: {memory_mb[-1]:,.0f} MB of memory, "
                f"{open_file_count:,} open files"
            )
        print("    stored: {:,} rows, {:,.0f} MB".format(*instance.get_storage_usage()))
        report_limit(
            "growth of memory from the second round to the fourth", 100 * (memory_mb[3] / memory_mb[1] - 1), 5, "%"
        )


def create_trained_clients(paths):
    """Create the clients, load `paths` and train, and print their keys. One process saves two start-ups per client."""
    from comordo.clients.models import Client
    from comordo.jobs.foreground import run_in_foreground
    from comordo.workflows import imports, training
    from comordo.workflows.onboarding import onboard_client

    keys = []
    for index in range(CLIENT_COUNT):
        keys.append(onboard_client(client := Client(slug=f"shop-{index}", name=f"Shop {index}")).secret_key)
        run_in_foreground(imports.create_import_job(client, list(map(Path, paths))))
        run_in_foreground(training.create_training_job(client, algorithm="blend", force=True))
        client.jobs.filter(status="queued").delete()
    print(json.dumps(keys))
