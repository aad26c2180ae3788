"""What each kind of log looks like, and how its fields map to an event's."""
