from .estimator import Estimator as Estimator
from .estimator import Posterior as Posterior
from .estimator import load_estimator as load_estimator
from .model.galaxy import FIDUCIAL as FIDUCIAL
from .model.galaxy import Galaxy as Galaxy
from .model.simulator import log_likelihood as log_likelihood
from .model.simulator import simulate as simulate
