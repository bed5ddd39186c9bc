"""Schools too dense to count: telling one, and measuring how it swims."""
