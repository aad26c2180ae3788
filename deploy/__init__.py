"""Launchers for a local Kafka and Flink. They need Java 17 and Maven, and no Docker."""
