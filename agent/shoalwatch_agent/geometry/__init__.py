"""Boxes, paths and the shapes of tanks, as plain arithmetic."""
