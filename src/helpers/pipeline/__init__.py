"""Profiles, stored results, and the build that runs the notebooks and renders the site."""
