"""The parts of peers.py that need its environment, and those that the other benchmarks share."""
