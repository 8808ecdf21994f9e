"""`run_in: dask`."""
