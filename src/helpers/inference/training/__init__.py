"""Fitting and calibrating a network."""
