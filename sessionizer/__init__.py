"""Log formats become events, sessions, profiles and activity tokens."""
