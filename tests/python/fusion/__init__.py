"""How recorded operations become kernels."""
