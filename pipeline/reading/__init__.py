"""Merges the partitions of a feed by log time, and keeps the watermark."""
