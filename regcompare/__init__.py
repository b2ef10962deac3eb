"""Compare regression models, frequentist and Bayesian, from one formula."""
