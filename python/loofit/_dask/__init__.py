"""Fits and predictions on Dask arrays and frames. Only imported once one is seen."""
