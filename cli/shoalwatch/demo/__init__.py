"""What the demo and the tests need in place of a site: simulated scenes and records, and a broker."""
