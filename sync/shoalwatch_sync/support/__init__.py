"""Configuration, files, logs and threads, as every service needs them."""
