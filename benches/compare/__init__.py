"""The parts of peers.py that need its environment."""
