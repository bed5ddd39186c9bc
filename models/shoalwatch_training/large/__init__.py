"""The large model, which finds fish in one picture by their looks alone."""
