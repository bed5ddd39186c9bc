"""A camera's alerts: when it cannot see, and when its fish depart from their normal."""
