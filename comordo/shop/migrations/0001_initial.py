import django.db.models.deletion
import django.db.models.manager
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("clients", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Customer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                ("customer_id", models.TextField(help_text="The strongest of its aliases.")),
                ("revision", models.BigIntegerField(db_default=0)),
                ("interactions", models.BigIntegerField(db_default=0)),
                ("orders", models.BigIntegerField(db_default=0)),
                ("spend", models.FloatField(db_default=0, help_text="Less returns, in the shop's commonest currency.")),
                ("last_purchase", models.BigIntegerField(db_default=0)),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
            ],
            options={
                "default_related_name": "customers",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="CustomerAlias",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                ("text", models.TextField()),
                ("kind", models.SmallIntegerField(choices=[(0, "Id"), (1, "E-mail"), (2, "Visitor")])),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
                (
                    "customer",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="aliases",
                        to="shop.customer",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "customer aliases",
                "default_related_name": "customer_aliases",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="CustomerAttributes",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                ("attributes", models.JSONField()),
                ("as_of", models.BigIntegerField()),
                (
                    "alias",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="shop.customeralias",
                    ),
                ),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
            ],
            options={
                "verbose_name_plural": "customer attributes",
                "default_related_name": "customer_attributes",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="CustomerLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                (
                    "alias",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="shop.customeralias",
                    ),
                ),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
                (
                    "stronger",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="shop.customeralias",
                    ),
                ),
            ],
            options={
                "default_related_name": "customer_links",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Erased",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=32)),
                ("time", models.BigIntegerField(help_text="When it was last erased.")),
                ("pending", models.BooleanField(default=True, help_text="The erasure's job has yet to finish.")),
                (
                    "last_alias",
                    models.BigIntegerField(
                        help_text="If an import was under way, the newest alias by then.", null=True
                    ),
                ),
                ("client", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="clients.client")),
            ],
            options={
                "verbose_name_plural": "erased",
                "default_related_name": "erased",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.CharField(max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[("loading", "Loading"), ("done", "Done"), ("undone", "Undone")],
                        default="loading",
                        max_length=7,
                    ),
                ),
                ("report", models.JSONField(default=dict)),
                ("has_catalogue", models.BooleanField(default=False)),
                ("complete", models.BooleanField(default=False, help_text="Its catalogue was marked as complete.")),
                ("full_catalogue", models.BooleanField(default=False, help_text="As the ledger's, after this import.")),
                ("previous", models.BigIntegerField(default=0, help_text="The horizon before it.")),
                ("swept", models.BooleanField(default=False, help_text="What it hid or left hidden has been deleted.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("client", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="clients.client")),
                (
                    "created_by",
                    models.ForeignKey(
                        blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="imported",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "default_related_name": "imports",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Ledger",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("horizon", models.BigIntegerField(default=0, help_text="The latest import that counts.")),
                ("revision", models.BigIntegerField(default=0, help_text="Rises with every change.")),
                (
                    "generation",
                    models.BigIntegerField(default=0, help_text="Rises when any customer's history may have changed."),
                ),
                ("catalogue_revision", models.BigIntegerField(default=0, help_text="Rises when a product changes.")),
                (
                    "full_catalogue",
                    models.BooleanField(default=False, help_text="Products outside the catalogue are not for sale."),
                ),
                ("products", models.BigIntegerField(default=0)),
                ("totals", models.JSONField(default=dict)),
                ("stale", models.IntegerField(default=0, help_text="How many changes the totals may have missed.")),
                (
                    "may_have_doubles",
                    models.BooleanField(default=False, help_text="Products were merged outside an import."),
                ),
                (
                    "client",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="ledger", to="clients.client"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                ("name", models.TextField()),
                ("first", models.BigIntegerField(help_text="The order's first row, unless this is it.", null=True)),
                ("alias", models.BigIntegerField(help_text="0 for a guest.")),
                ("confirmed", models.BigIntegerField(help_text="A time when the order is known to have stood.")),
                ("cancelled", models.BigIntegerField(help_text="A time by which it had been cancelled.")),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
            ],
            options={
                "default_related_name": "orders",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Product",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                ("product_id", models.TextField()),
                ("retired", models.BooleanField(db_default=False, help_text="It turned out to be another product.")),
                (
                    "revision",
                    models.BigIntegerField(db_default=0, help_text="The catalogue's revision when it last changed."),
                ),
                (
                    "never_recommend",
                    models.BooleanField(blank=True, help_text="Empty until the owner has said.", null=True),
                ),
                ("buyers", models.BigIntegerField(db_default=0)),
                ("purchases", models.BigIntegerField(db_default=0)),
                ("units", models.FloatField(db_default=0)),
                ("suspicion", models.TextField(db_default="", help_text="Why it may be postage or a fee.")),
                ("listed", models.BooleanField(help_text="It is in the catalogue, and not only on order lines.")),
                ("name", models.TextField()),
                ("search", models.TextField(help_text="Its id and name, in lower case.")),
                ("available", models.BooleanField()),
                ("published", models.BooleanField()),
                ("gift_card", models.BooleanField()),
                ("price", models.FloatField(help_text="The lowest available price.", null=True)),
                ("regular_price", models.FloatField(null=True)),
                ("currency", models.TextField()),
                ("created", models.BigIntegerField()),
                ("brand", models.TextField()),
                ("categories", models.JSONField()),
                ("tags", models.JSONField()),
                ("url", models.TextField()),
                ("image_url", models.TextField()),
                ("attributes", models.JSONField()),
                ("description", models.TextField()),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
            ],
            options={
                "default_related_name": "products",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Listing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                ("key", models.TextField()),
                ("names", models.JSONField()),
                ("details", models.JSONField()),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
                (
                    "product",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="shop.product",
                    ),
                ),
            ],
            options={
                "default_related_name": "listings",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="ProductAlias",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                ("text", models.TextField()),
                (
                    "kind",
                    models.SmallIntegerField(
                        choices=[(0, "Id"), (1, "Other id"), (2, "SKU"), (3, "Title"), (4, "Mention")]
                    ),
                ),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
                (
                    "product",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="aliases",
                        to="shop.product",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "product aliases",
                "default_related_name": "product_aliases",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Reference",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                ("code", models.TextField(help_text="The product id that they gave.")),
                ("sku", models.TextField()),
                ("title", models.TextField()),
                ("name", models.TextField()),
                (
                    "merged_into",
                    models.TextField(db_default="", help_text="The id of the product that staff say it is."),
                ),
                ("purchases", models.BigIntegerField(db_default=0)),
                ("price", models.FloatField(help_text="The commonest on its purchase lines.", null=True)),
                ("currency", models.TextField(db_default="")),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
                (
                    "product",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="shop.product",
                    ),
                ),
            ],
            options={
                "default_related_name": "references",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Interaction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.BigIntegerField(default=0, help_text="The import that added it; 0 if none did.")),
                (
                    "type",
                    models.SmallIntegerField(
                        choices=[(0, "View"), (1, "Click"), (2, "Cart"), (3, "Purchase"), (4, "Return"), (5, "Rating")]
                    ),
                ),
                (
                    "alias",
                    models.BigIntegerField(help_text="The strongest customer alias that it came with; 0 for a guest."),
                ),
                ("basket", models.BigIntegerField(help_text="The first row of its order; 0 if it has none.")),
                ("time", models.BigIntegerField()),
                ("quantity", models.FloatField()),
                ("price", models.FloatField(null=True)),
                ("currency", models.TextField(null=True)),
                ("value", models.FloatField(null=True)),
                ("event_id", models.TextField(null=True)),
                ("recommendation_id", models.TextField(null=True)),
                ("as_of", models.BigIntegerField(help_text="When its file was exported, or its batch posted.")),
                ("until", models.BigIntegerField(help_text="The import that replaced or cancelled it.", null=True)),
                (
                    "client",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="clients.client"),
                ),
                (
                    "reference",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="shop.reference",
                    ),
                ),
            ],
            options={
                "default_related_name": "interactions",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="RejectedRow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file", models.TextField()),
                ("line", models.BigIntegerField(null=True)),
                ("reason", models.TextField()),
                ("client", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="clients.client")),
                ("source", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="shop.import")),
            ],
            options={
                "default_related_name": "rejected_rows",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="SavedOptions",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("layout", models.CharField(help_text="A digest of the column names.", max_length=64)),
                ("reader", models.CharField(max_length=64)),
                ("options", models.JSONField()),
                ("client", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="clients.client")),
            ],
            options={
                "verbose_name_plural": "saved options",
                "default_related_name": "saved_options",
            },
            managers=[
                ("across_clients", django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddIndex(
            model_name="customer",
            index=models.Index(
                fields=["client", "spend", "orders", "id", "interactions", "since"], name="customers_by_spend"
            ),
        ),
        migrations.AddIndex(
            model_name="customeralias",
            index=models.Index(fields=["customer"], name="aliases_by_customer"),
        ),
        migrations.AddConstraint(
            model_name="customeralias",
            constraint=models.UniqueConstraint(fields=("client", "text", "kind"), name="one_customer_per_alias"),
        ),
        migrations.AddIndex(
            model_name="customerattributes",
            index=models.Index(fields=["alias"], name="attributes_by_alias"),
        ),
        migrations.AddIndex(
            model_name="customerlink",
            index=models.Index(fields=["alias"], name="links_by_alias"),
        ),
        migrations.AddIndex(
            model_name="erased",
            index=models.Index(condition=models.Q(("pending", True)), fields=["pending"], name="erasures_pending"),
        ),
        migrations.AddConstraint(
            model_name="erased",
            constraint=models.UniqueConstraint(fields=("client", "digest"), name="one_erasure_per_digest"),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(fields=["client", "name"], name="orders_by_name"),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(condition=models.Q(("first__isnull", False)), fields=["first"], name="orders_by_first"),
        ),
        migrations.AddIndex(
            model_name="product",
            index=models.Index(fields=["client", "purchases"], name="products_by_purchases"),
        ),
        migrations.AddIndex(
            model_name="product",
            index=models.Index(fields=["client", "revision"], name="products_by_revision"),
        ),
        migrations.AddIndex(
            model_name="product",
            index=models.Index(fields=["client", "search"], name="products_by_search"),
        ),
        migrations.AddIndex(
            model_name="product",
            index=models.Index(
                condition=models.Q(("suspicion__gt", "")), fields=["client", "purchases"], name="suspects"
            ),
        ),
        migrations.AddConstraint(
            model_name="product",
            constraint=models.UniqueConstraint(fields=("client", "product_id"), name="one_product_per_id"),
        ),
        migrations.AddIndex(
            model_name="listing",
            index=models.Index(fields=["client", "key"], name="listings_by_key"),
        ),
        migrations.AddIndex(
            model_name="listing",
            index=models.Index(fields=["product"], name="listings_by_product"),
        ),
        migrations.AddIndex(
            model_name="productalias",
            index=models.Index(fields=["client", "text"], name="product_aliases_by_text"),
        ),
        migrations.AddIndex(
            model_name="productalias",
            index=models.Index(fields=["product"], name="aliases_by_product"),
        ),
        migrations.AddIndex(
            model_name="reference",
            index=models.Index(fields=["product"], name="references_by_product"),
        ),
        migrations.AddConstraint(
            model_name="reference",
            constraint=models.UniqueConstraint(
                fields=("client", "code", "sku", "title", "name"), name="one_row_per_reference"
            ),
        ),
        migrations.AddIndex(
            model_name="interaction",
            index=models.Index(fields=["client", "alias", "basket", "time"], name="interactions_by_alias"),
        ),
        migrations.AddIndex(
            model_name="interaction",
            index=models.Index(
                condition=models.Q(("event_id__isnull", False)),
                fields=["client", "event_id"],
                name="interactions_by_event",
            ),
        ),
        migrations.AddIndex(
            model_name="interaction",
            index=models.Index(
                condition=models.Q(("recommendation_id__isnull", False)),
                fields=["client", "time", "alias"],
                name="interactions_echoing",
            ),
        ),
        migrations.AddIndex(
            model_name="interaction",
            index=models.Index(
                condition=models.Q(("until__isnull", False)), fields=["until"], name="interactions_removed"
            ),
        ),
        migrations.AddConstraint(
            model_name="savedoptions",
            constraint=models.UniqueConstraint(fields=("client", "layout"), name="one_mapping_per_layout"),
        ),
    ]
