"""The code behind *Kinks and Wakes*. Start with ``from helpers import stream``."""
