"""Forms and widgets of the placement editor."""
