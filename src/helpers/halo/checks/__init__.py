"""Whether a catalogue is like the simulations."""
