"""Sharpening one posterior with simulations that are aimed at it."""
