"""Fixed-size summaries of a catalogue of halo stars."""
