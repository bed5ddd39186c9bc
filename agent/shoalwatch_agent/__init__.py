"""The edge agent: video in, records out."""
