"""The Beam graph, its sources and sinks, and the drivers that run it."""
