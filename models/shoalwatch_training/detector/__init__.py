"""Training the fish detector."""
