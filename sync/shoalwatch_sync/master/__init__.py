"""The master database."""
