"""Reads from and writes to Kafka."""
