"""URL patterns of the accounts section."""

from django.contrib.auth import views as auth_views
from django.urls import path

from dashboards.accounts import views

urlpatterns = [
    path("", views.edit_account, name="account"),
    path("login/", auth_views.LoginView.as_view(), name="login"),
    path("logout/", auth_views.LogoutView.as_view(), name="logout"),
    path("password/", views.change_password, name="password_change"),
    path("memberships/<int:pk>/leave/", views.leave_team, name="leave"),
    path("reset/", views.ResetRequestView.as_view(), name="password_reset"),
    path(
        "reset/sent/",
        auth_views.PasswordResetDoneView.as_view(template_name="registration/reset_sent.html"),
        name="password_reset_done",
    ),
    path("reset/<uidb64>/<token>/", views.ResetConfirmView.as_view(), name="password_reset_confirm"),
    path("join/<token>/", views.join_team, name="join"),
    path("people/", views.list_users, name="people"),
    path("people/<int:pk>/reset-link/", views.create_reset_link, name="reset-link"),
]
