"""The repository itself: its docs, benchmarks, packaging and structure."""
