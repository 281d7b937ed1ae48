"""The settings that COMORDO_HOSTS and EMAIL_URL determine."""

import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from comordo.settings import security
from tests.support.installation import Installation


@pytest.fixture
def apply_environment(monkeypatch, settings):
    """Return a function that sets environment variables, and applies the resulting security settings."""

    def apply_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        for name, value in runpy.run_path(security.__file__).items():
            if name.isupper():
                setattr(settings, name, value)

    return apply_variables


def test_deployment_check_passes_when_hosts_are_configured(tmp_path):
    installation = Installation(tmp_path, COMORDO_HOSTS="comordo.example")
    assert "no issues (0 silenced)" in installation.run_command("check", "--deploy", "--fail-level=WARNING")


def test_default_is_plain_http_on_loopback(client, apply_environment):
    apply_environment()
    response = client.get("/accounts/login/", headers={"Host": "localhost:8000", "X-Forwarded-Proto": "https"})
    assert response.status_code == 200
    assert not response.cookies["csrftoken"]["secure"]
    assert "Strict-Transport-Security" not in response


@pytest.mark.parametrize("hosts", ["comordo.example", "https://Comordo.example/, other.example:8443"])
def test_pages_require_tls_behind_a_proxy_but_the_health_check_does_not(client, apply_environment, hosts):
    apply_environment(COMORDO_HOSTS=hosts)
    plain_http_headers = {"Host": "127.0.0.1:8000"}
    assert client.get("/accounts/login/", headers=plain_http_headers).url == "https://comordo.example/accounts/login/"
    assert client.get("/healthz", headers={"Host": "10.0.0.7:8000"}).status_code == 200
    response = client.get("/accounts/login/", headers={"Host": "comordo.example", "X-Forwarded-Proto": "https"})
    assert response.cookies["csrftoken"]["secure"]
    assert "Strict-Transport-Security" in response


def test_wildcard_host_is_rejected(apply_environment):
    with pytest.raises(ImproperlyConfigured, match="whole host names"):
        apply_environment(COMORDO_HOSTS="*")


def test_email_url_configures_the_mail_server(apply_environment, settings):
    apply_environment(EMAIL_URL="smtp+tls://me:p%40ss@mail.example:587", COMORDO_HOSTS="comordo.example")
    assert (settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_HOST_PASSWORD) == ("mail.example", 587, "p@ss")
    assert settings.SENDS_EMAIL
    assert settings.EMAIL_USE_TLS
    assert settings.DEFAULT_FROM_EMAIL == "Comordo <comordo@comordo.example>"
