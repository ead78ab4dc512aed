"""Force terms and integrators, in kpc, km/s and Msun. Time is in kpc/(km/s)."""
