"""Forms for signing up, changing the e-mail address and requesting a password reset."""

from typing import Any

from django import forms
from django.contrib.auth.forms import PasswordResetForm, UserCreationForm
from django.contrib.auth.models import User
from django.core.cache import cache

MAX_EMAIL_LENGTH = 254
RESET_EMAIL_INTERVAL_SECONDS = 120


class SignUpForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username", "email"]
        labels = {"email": "E-mail address"}
        help_texts = {"username": "", "email": "Optional. For resetting a forgotten password."}


class EmailForm(forms.Form):
    """Changes the e-mail address. It requires the password, since control of the address allows a password reset."""

    email = forms.EmailField(label="E-mail address", max_length=MAX_EMAIL_LENGTH, required=False)
    password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data, initial={"email": user.email})
        self.user = user

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")


class ResetRequestForm(PasswordResetForm):
    email = forms.EmailField(
        label="E-mail address",
        max_length=MAX_EMAIL_LENGTH,
        widget=forms.EmailInput({"autocomplete": "email", "autofocus": True}),
    )

    def get_users(self, email: str) -> list[Any]:
        """Return the users with `email` who got no reset e-mail recently, so that the form cannot flood an inbox."""
        users = super().get_users(email)
        return [user for user in users if cache.add(f"reset-mail:{user.pk}", True, RESET_EMAIL_INTERVAL_SECONDS)]
