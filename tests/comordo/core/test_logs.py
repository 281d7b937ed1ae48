"""Redaction of exceptions in the log."""

import logging

from comordo.core.logs import RedactingFormatter


def test_logged_exception_keeps_its_type_and_traceback_but_not_its_message(caplog, tmp_path):
    email = "@".join(["anna", "example.com"])
    try:
        try:
            (tmp_path / email).read_text()
        except OSError:
            {}[email]
    except KeyError:
        logging.getLogger("comordo").exception("Job 7 failed")
    log_text = RedactingFormatter().format(logging.makeLogRecord(vars(caplog.records[0]) | {"exc_text": None}))
    assert email not in log_text
    assert "FileNotFoundError: No such file or directory\n\nThat led to:" in log_text
    assert "test_logs.py" in log_text
    assert log_text.endswith("KeyError")
