"""The priors in force, one for each parameter and in the data's units.

The default for slopes is one joint normal prior, so each slope is shown by its own margin of it,
with the priors that the user named held at their centres.
"""

import numpy as np

from regcompare.bayes.joint import CENTRED, JointPrior
from regcompare.bayes.priors import Normal, Prior


def priors_in_force(prior: JointPrior) -> dict[str, Prior]:
    """Return each parameter's prior: the user's own, or the margin of the default."""
    default = ~prior.given & ~prior.logged
    centres = np.nan_to_num([each.centre for each in prior.priors])
    scales = np.array([each.scale if isinstance(each, Normal) else 0.0 for each in prior.priors])
    parameters = prior.B @ prior.inverse
    means, sds = parameters @ centres, np.linalg.norm(parameters * scales * default, axis=1)
    means[np.abs(means) < 1e-10 * sds] = 0.0  # rounding error
    found = dict(zip(prior.names, prior.priors, strict=True))
    for j in np.flatnonzero(default):
        if prior.names[j] != CENTRED:
            found[prior.names[j]] = Normal(float(means[j]), float(sds[j]))
    return found


def prior_lines(prior: JointPrior) -> dict[str, str]:
    """Return each parameter's prior as text that says whether it is a default."""
    pairs = zip(priors_in_force(prior).items(), prior.given, strict=True)
    return {name: f"{each}" if given else f"{each}, default" for (name, each), given in pairs}
