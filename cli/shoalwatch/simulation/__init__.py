"""Seeded, simulated scenes, for the demo and for tests."""
