"""Results measured against labels."""
