"""URL patterns of the settings section."""

from django.urls import path

from dashboards.settings.views import client, keys, team, widget

urlpatterns = [
    path("", client.edit_details, name="settings"),
    path("weights/", client.edit_event_weights, name="settings-weights"),
    path("service/", client.edit_rate_limit, name="settings-service"),
    path("service/suspend/", client.suspend_client, name="client-suspend"),
    path("service/resume/", client.resume_client, name="client-resume"),
    path("service/delete/", client.delete_client, name="client-delete"),
    path("keys/", keys.list_keys, name="settings-keys"),
    path("keys/new/", keys.create_key, name="key-create"),
    path("keys/<int:pk>/rotate/", keys.rotate_key, name="key-rotate"),
    path("keys/<int:pk>/revoke/", keys.revoke_key, name="key-revoke"),
    path("keys/origins/", keys.edit_origins, name="settings-origins"),
    path("keys/signing-secret/", keys.show_signing_secret, name="signing-secret"),
    path("keys/signing-secret/rotate/", keys.rotate_signing_secret, name="signing-secret-rotate"),
    path("widget/", widget.show_widget_snippet, name="settings-widget"),
    path("team/", team.show_team, name="settings-team"),
    path("team/<int:pk>/role/", team.change_role, name="member-role"),
    path("team/<int:pk>/remove/", team.remove_member, name="member-remove"),
    path("team/invitations/<int:pk>/withdraw/", team.withdraw_invitation, name="invitation-withdraw"),
    path("changes/", client.show_audit_log, name="settings-changes"),
]
