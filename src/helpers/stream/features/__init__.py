"""What the networks read: a fixed-size summary of a sample of stars."""
