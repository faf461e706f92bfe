"""Writing profiles out: as the files of the vendor's exporter, or as Parquet."""
