# Long rstanarm runs for hard posteriors with too many parameters for quadrature.
# Run from this folder: Rscript hard_posteriors.R
library(rstanarm)
library(jsonlite)

# Columns that any language can rebuild, so that only the outcomes need saving.
columns <- function(n, p) {
  X <- sin(outer(seq_len(n), seq_len(p), function(i, j) i * j * sqrt(j + 0.5)))
  setNames(as.data.frame(X), paste0("x", seq_len(p)))
}

run <- function(n, p, family, prior, outcome, iter, ...) {
  set.seed(n + p)
  data <- columns(n, p)
  data$y <- outcome(2 * data$x1 - data$x2)
  fit <- stan_glm(y ~ ., family, data, prior = prior, prior_intercept = normal(0, 2.5),
                  chains = 2, iter = iter + 500, warmup = 500, seed = 1, refresh = 0, ...)
  draws <- as.matrix(fit)
  checks <- summary(fit)[colnames(draws), ]
  list(n = n, p = p, y = data$y, ess = min(checks[, "n_eff"]), r_hat = max(checks[, "Rhat"]),
       sd = unname(apply(draws, 2, sd)),
       quantiles = unname(apply(draws, 2, quantile, c(0.05, 0.5, 0.95))))
}

event <- function(eta) rbinom(length(eta), 1, plogis(eta))
cases <- list(
  logit_200 = run(400, 200, binomial(), normal(0, 0.5), event, 3000),
  logit_wide = run(15, 25, binomial(), normal(0, 2.5), event, 8000),
  gamma_8 = run(8, 3, Gamma("log"), normal(0, 2.5), function(eta) rgamma(8, 5, 5 / exp(eta)),
                8000, prior_aux = exponential(0.1), adapt_delta = 0.99)
)
write_json(cases, "hard_posteriors.json", auto_unbox = TRUE, digits = I(7))
