"""Telling people about alerts."""
