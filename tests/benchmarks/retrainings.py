"""Over 20 retrainings, disk, rows and the server's memory level off."""

from tests.benchmarks import deployment
from tests.benchmarks.timing import report_limit


def run_benchmark(data_directory):
    with deployment.run_instance() as instance:
        orders, products = instance.write_shop_files(
            *(int(count * deployment.SIZE_FACTOR) for count in (20_000, 2_000, 200_000))
        )
        api, customers = instance.create_client("shop"), deployment.read_distinct_ids(orders, "customer_id", 100)
        instance.run_command("load", "shop", orders, products)
        usage = {}
        for training_number in range(1, 21):
            api.wait_for_result(api.request_json("POST", "training", {"force": True})["number"], 3600)
            for customer in customers:
                api.get_recommendations(customer)
            if training_number in (1, 5, 10, 15, 20):
                api.wait_for_all_jobs(3600)
                usage[training_number] = *instance.get_storage_usage(), instance.get_memory_mb()
                print(
                    "    {}: {:,} rows, {:,.1f} MB on disk, {:,.0f} MB of memory".format(
                        training_number, *usage[training_number]
                    )
                )
        for resource, midpoint, final in zip(("rows", "disk", "memory"), usage[10], usage[20], strict=True):
            report_limit(f"growth of {resource} from the 10th to the 20th", 100 * (final / midpoint - 1), 5, "%")
