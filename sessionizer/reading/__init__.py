"""Parses files and blocks of records into events and rejects."""
