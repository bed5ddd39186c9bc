"""Training scenes: labelled footage, or drawn water, with more fish and much that is not a fish laid over it."""
