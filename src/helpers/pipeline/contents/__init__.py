"""Which notebooks make the book."""
