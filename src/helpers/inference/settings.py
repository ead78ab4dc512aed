"""What a build tells its notebooks about training. It is apart from the code that needs torch."""

#: The variable that names where to train: "cpu", "cuda", or one GPU, as in "cuda:1". `make` sets it from DEVICE=.
DEVICE = "KINKS_DEVICE"
