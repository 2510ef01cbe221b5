"""Exchanges with other libraries."""
