"""Weighted linear and logistic regression, with the covariance that a sampling design calls for."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fairness.sampling_design import SamplingDesign

MAXIMUM_ITERATIONS, STEP_TOLERANCE = 30, 1e-7
MAXIMUM_CONDITION = 1e11  # of the information of standardised predictors


@dataclass(frozen=True)
class RegressionFit:
    coefficients: np.ndarray  # (terms,)
    covariance: np.ndarray  # (terms, terms)
    is_logistic: bool

    def predict_means(self, predictors: np.ndarray) -> np.ndarray:
        """Return (rows,) expected outcomes, or probabilities, at the (terms, rows) `predictors`."""
        linear = self.coefficients @ predictors
        return expit(linear) if self.is_logistic else linear


def fit_regression(
    predictors: np.ndarray, outcomes: np.ndarray, design: SamplingDesign, is_logistic: bool
) -> RegressionFit:
    """Regress (respondents,) `outcomes` on (terms, respondents) `predictors`, by Newton's method if `is_logistic`.

    In a simple random sample the covariance is HC3, or the inverse information if `is_logistic`; under any other
    `design` it is linearised. Raises LinAlgError if the estimates or their covariance do not exist.
    """
    coefficients = np.zeros(len(predictors))
    for _ in range(MAXIMUM_ITERATIONS):
        means = expit(coefficients @ predictors) if is_logistic else np.zeros(1)
        curvature = design.weights * (means * (1 - means) if is_logistic else 1)
        information = (predictors * curvature) @ predictors.T
        if not np.linalg.cond(information) < MAXIMUM_CONDITION:
            raise np.linalg.LinAlgError("The information matrix is singular.")
        inverse = np.linalg.inv(information)
        step = inverse @ (predictors @ (design.weights * (outcomes - means)))
        coefficients += step
        if not is_logistic or np.abs(step).max() < STEP_TOLERANCE:
            break
    else:
        raise np.linalg.LinAlgError(f"No convergence in {MAXIMUM_ITERATIONS} iterations.")
    if is_logistic and design.is_simple:
        return RegressionFit(coefficients, inverse, is_logistic)
    residuals = outcomes - (means if is_logistic else coefficients @ predictors)
    projection = inverse @ predictors  # (terms, respondents)
    if design.is_simple:
        leverages = np.einsum("tr,tr->r", projection, predictors)
        if leverages.max() > 1 - 1e-9:
            raise np.linalg.LinAlgError("One respondent determines a coefficient.")
        root = (projection * (residuals / (1 - leverages))).T
    else:
        root = design.compute_covariance_root((projection * (design.weights * residuals)).T)
    return RegressionFit(coefficients, root.T @ root, is_logistic)
