"""Proof against R."""
