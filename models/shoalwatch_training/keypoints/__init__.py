"""Training a keypoint model."""
