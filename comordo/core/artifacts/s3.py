"""S3 storage with timeouts that suit a web request. The endpoint and credentials come from the AWS_* variables."""

from typing import Any

from botocore.config import Config
from storages.backends.s3 import S3Storage


class S3ArtifactStorage(S3Storage):
    def get_default_settings(self) -> dict[str, Any]:
        config = Config(connect_timeout=2, read_timeout=20, retries={"mode": "standard", "total_max_attempts": 2})
        # Without `max_memory_size`, a whole download is buffered in memory.
        return super().get_default_settings() | {"client_config": config, "max_memory_size": 16 << 20}
