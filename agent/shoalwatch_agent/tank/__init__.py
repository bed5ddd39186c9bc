"""Finding fish in a tank, and measuring how they use it."""
