"""Login, a user's own account, password resets and invitations."""
