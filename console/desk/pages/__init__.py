"""What the browser can look at."""
