"""Records, and their way from the edge outbox to the master database."""
