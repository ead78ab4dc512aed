"""Fitting any thin stream to its members, star by star."""
