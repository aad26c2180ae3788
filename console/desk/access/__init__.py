"""Who may reach the page, and what each of them may do."""
