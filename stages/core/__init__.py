"""Files, digests, threads and tables. Nothing here knows of faces."""
