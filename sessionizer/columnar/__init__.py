"""Conversions between Arrow columns, numpy arrays and bytes."""
