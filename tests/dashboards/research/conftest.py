"""A fixture that submits forms as a browser would."""

from html.parser import HTMLParser

import pytest


class FormValuesParser(HTMLParser):
    """Collects in `values` what a browser would send for the page's last POST form, unedited."""

    def handle_starttag(self, tag, attributes):
        attribute_values = dict(attributes)
        if tag == "form" and attribute_values.get("method") == "post":
            self.values = {}
        elif tag == "select":
            self.select_name = attribute_values["name"]
        elif tag == "option" and ("selected" in attribute_values or self.select_name not in self.values):
            self.values[self.select_name] = attribute_values["value"]
        elif tag == "input" and attribute_values["type"] != "checkbox":
            self.values[attribute_values["name"]] = attribute_values.get("value", "")
        elif tag == "input" and "checked" in attribute_values:
            self.values.setdefault(attribute_values["name"], []).append(attribute_values.get("value", "on"))


@pytest.fixture
def submit_form(client, staff):
    """Return a function that gets a form as staff, applies `overrides` and posts it. An empty list unticks a box."""
    client.force_login(staff)

    def post_form(url, overrides=None):
        parser = FormValuesParser()
        parser.feed(client.get(url).text)
        return client.post(url, parser.values | (overrides or {}))

    return post_form
