"""Mutual information between parameters and summaries, by the bound of Barber & Agakov (2003).

    I(theta; s) >= E[ln q(theta | s) - ln p(theta)]

for any density q. Here q is a trained `Chain`, and the mean is over simulations that took no part in training it.
"""

import numpy as np
import torch

from helpers.inference.box import Box
from helpers.inference.likelihood import Simulations
from helpers.inference.networks.architecture import Architecture
from helpers.inference.training.loop import Examples, train
from helpers.inference.training.schedule import Schedule


def information_gains(
    prior: Box, training: Simulations, validation: Simulations, test: Simulations, steps: int, seed: int = 0
) -> np.ndarray:
    """ln q - ln p for each test simulation, in nats. Their mean is a lower bound on the mutual information.

    Args:
        prior: From which the simulations were drawn.
        training: Their parameters (n, d), and their summaries (n, k).
        validation: Likewise, to choose the weights of the density q.
        test: Likewise, held out.
        steps: The optimiser's.
        seed: Sets the first weights and the order of the simulations.
    """
    examples = [
        Examples(summaries[:, None, None].astype(np.float32), prior.to_cube(theta).astype(np.float32))
        for theta, summaries in (training, validation, test)
    ]
    options = {"filters": (), "width": 48, "depth": 1, "hidden": 32, "components": 2}
    network = Architecture("chain", examples[0].features.shape[2:], prior.periodic, options).build(seed)
    train(network, examples[0], examples[1], Schedule(steps, learning_rate=6e-3, weight_decay=0.1), seed)
    with torch.no_grad():
        gains = network.objective(torch.as_tensor(examples[2].features)[:, 0], torch.as_tensor(examples[2].cube))
    # A gain is over the whole box, of which the prior may fill only a part.
    return gains.numpy().astype(float) - np.log(prior.span).sum() - prior.log_density
