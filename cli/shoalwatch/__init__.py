"""The Shoalwatch command line."""
