"""Ways to run a detector on video. A method is a frozen dataclass of settings with a `run` over a stream."""
