"""Anything a user passes as data, turned into one checked table of numbers and factors."""
