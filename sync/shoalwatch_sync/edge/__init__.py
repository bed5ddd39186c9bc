"""A device's side of syncing. Every record waits in its outbox until the collector has committed it."""
