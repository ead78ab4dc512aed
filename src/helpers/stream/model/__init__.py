"""A stream, its impacts, and the spray that makes its stars."""
