"""Canonical analysis, tests, confusion tables and ROC curves, as small result records."""
