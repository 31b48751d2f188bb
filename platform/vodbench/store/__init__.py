"""Parquet in and out: a run's folder, and files of detections."""
