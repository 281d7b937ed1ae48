"""`python -m tests.support.check_wheel COMMAND` checks that COMMAND, installed from a wheel, serves the demo."""

import os
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

from tests.support.installation import Installation

with tempfile.TemporaryDirectory() as home:
    os.chdir(home)
    installation = Installation(Path(home), [sys.argv[1]]).start_server("--demo")
    try:
        for path in ("/accounts/login/", "/static/widget.js", "/static/plotly/plotly.min.js", "/api/v1/schema"):
            assert urlopen(installation.url + path).read(), path
        assert len(installation.run_json_command("show", "demo", "C10001")["items"]) == 10
    finally:
        installation.stop_server()
print("The wheel serves the demo.")
