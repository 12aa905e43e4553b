"""`nidsd-cluster`: one scan on many machines, through Dask. Only its command line is public."""
