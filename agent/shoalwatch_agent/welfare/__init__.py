"""Learning what is normal for a tank, and telling when it is not."""
