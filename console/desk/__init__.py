"""The triage page, and the cases, stories and evidence that it shares with the commands."""
