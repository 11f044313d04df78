"""The elastic net for classes, counts, survival times and outliers."""
