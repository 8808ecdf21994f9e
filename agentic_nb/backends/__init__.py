"""Where else work can run: in other processes, on Dask, and under LangGraph."""
