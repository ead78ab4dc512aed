"""Running the notebooks and rendering the site."""
