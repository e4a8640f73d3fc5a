"""Whatever refits a model."""
