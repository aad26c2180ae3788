"""A made-up organisation, and the demo that watches it."""
