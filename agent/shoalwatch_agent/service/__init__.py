"""The long-running agent, which joins cameras to the outbox and the uplink."""
