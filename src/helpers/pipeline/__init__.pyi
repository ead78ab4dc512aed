from .results import Run as Run
