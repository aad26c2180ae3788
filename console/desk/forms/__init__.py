"""What the browser can do. Each form acts once, on the state that it showed, or says what has changed."""
