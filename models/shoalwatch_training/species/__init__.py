"""Training the species classifier."""
