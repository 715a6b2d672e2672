from .api import fit as fit
from .results import Fit as Fit
from .results import FitProgress as FitProgress
