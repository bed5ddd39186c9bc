"""Weeks of SIMULATED records, so that every page of the demo has something to show. All are marked as simulated."""
