"""Each camera's worker, and the supervisor that keeps it running."""
