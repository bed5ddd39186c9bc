"""The master database: merging what devices send, and all that is derived from it or decided about it."""
