"""From frames to boxes around fish."""
