"""Whether stars are the stream's, whether the model fits them, and whether they show an impact."""
