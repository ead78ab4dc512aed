"""The book's style, and the figures that several notebooks draw."""
