"""Makes a workdir usable again: one that an earlier release wrote, or one whose state is damaged."""
