"""The workdir: sessions, findings, rejects, models and checkpoints."""
