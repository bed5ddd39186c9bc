"""Model bundles and the runtime that runs them."""
