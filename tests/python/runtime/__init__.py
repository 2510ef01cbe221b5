"""Devices, queues, events and memory."""
