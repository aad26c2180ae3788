"""The parts of the organisation's state. Each takes events in time order, and says what others had done by then."""
