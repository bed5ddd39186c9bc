"""Queries and exports over the master database."""
