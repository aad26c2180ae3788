"""What analysts decide: verdicts, suppressions and holds, and the audit log of them."""
