"""From tracks to names."""
