"""The stored alerts, as revisions of OCSF findings."""
