"""The networks, and the descriptions that they are built from."""
