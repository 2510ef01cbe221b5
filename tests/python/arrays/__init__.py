"""Arrays and their basic operations give NumPy's results."""
