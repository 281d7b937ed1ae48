from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0004_list_claims"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="account",
            name="last_guest_line",
        ),
    ]
