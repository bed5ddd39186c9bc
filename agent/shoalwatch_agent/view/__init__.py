"""The state of the view, and what can be done about it: see docs/view.md."""
