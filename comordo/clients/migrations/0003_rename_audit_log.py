from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("clients", "0002_settings_history"),
    ]

    operations = [
        migrations.RenameModel(old_name="Change", new_name="AuditLogEntry"),
        migrations.AlterModelOptions(
            name="auditlogentry",
            options={
                "default_related_name": "audit_log_entries",
                "ordering": ["-pk"],
                "verbose_name_plural": "audit log entries",
            },
        ),
        migrations.RenameField(model_name="apikey", old_name="shown", new_name="visible_text"),
    ]
