"""Neural posterior estimation: networks, training, posteriors and diagnostics. It knows no astronomy."""

#: The variable that names where to train: "cpu", "cuda", or one GPU, as in "cuda:1". `make` sets it from DEVICE=.
DEVICE = "KINKS_DEVICE"
