"""From true stars to a catalogue, and from a catalogue's file to a table."""
