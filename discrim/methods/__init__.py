"""The Fit base class, then one module or package a method."""
