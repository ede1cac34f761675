"""Times to an event: the outcome, its risk sets and Cox's likelihood."""
