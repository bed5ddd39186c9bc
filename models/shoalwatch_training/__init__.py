"""Training and export of model bundles. Needs the `train` extra."""
