"""The Milky Way, the LMC, and the halo stars that feel them."""
