"""Reporting a change that a user made in the dashboard."""

from django.contrib import messages

from comordo.clients.audit import write_audit_log
from dashboards.access import DashboardRequest


def report_change(request: DashboardRequest, text: str) -> None:
    """Write `text` to the client's audit log, and show it to the user as a success message."""
    write_audit_log(request.access.client, request.user, text)
    messages.success(request, text)
