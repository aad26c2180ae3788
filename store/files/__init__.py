"""Atomic files, locks and append-only folders, on a disk or in an object store."""
