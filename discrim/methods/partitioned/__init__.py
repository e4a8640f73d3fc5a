"""Fitting and predicting on a Dask DataFrame. Imported only when one is given."""
