# Reference values for LOO, stacking and Bayesian R2. From the repository's root:
#   Rscript tests/reference/checking.R
suppressMessages({library(loo); library(rstanarm); library(jsonlite)})

# Draws with no random numbers in them, so that the tests can build the same matrix.
log_density <- function(centre, scale, draws = 2000) {
  mu <- centre + 0.3 * qnorm((seq_len(draws) - 0.5) / draws)
  sigma <- scale * exp(0.2 * qnorm((seq_len(draws) * (sqrt(5) - 1) / 2) %% 1))
  y <- c(qnorm((1:27 - 0.5) / 27), 2.5, -3.5, 5)
  sapply(y, dnorm, mean = mu, sd = sigma, log = TRUE)
}
settings <- list(c(0, 1), c(0.5, 2.5), c(-0.4, 0.8), c(3, 1))
loos <- lapply(settings, function(s) suppressWarnings(loo(log_density(s[1], s[2]), r_eff = 1)))
pointwise <- sapply(loos, function(x) x$pointwise[, "elpd_loo"])
psis <- Map(function(s, x) list(
  centre = s[1], scale = s[2], elpd = x$pointwise[, "elpd_loo"], p = x$pointwise[, "p_loo"],
  k = x$diagnostics$pareto_k, se = x$estimates["elpd_loo", "SE"]
), settings, loos)

sat <- read.csv("data/sat.csv")
nhefs <- read.csv("data/nhefs.csv")
stan <- function(formula, data, family) {
  stan_glm(formula, family, data, prior = NULL, prior_intercept = NULL, prior_aux = NULL,
           iter = 4000, seed = 1, refresh = 0)
}
fits <- list(
  crude = stan(sat ~ expend, sat, gaussian()),
  adjusted = stan(sat ~ expend + log(frac), sat, gaussian()),
  logit = stan(death ~ age + sex, nhefs, binomial())
)
described <- lapply(fits, function(fit) {
  r2 <- bayes_R2(fit)
  c(list(r2_mean = mean(r2), r2_sd = sd(r2)), as.list(loo(fit)$estimates[, "Estimate"]))
})
gap <- loo_compare(loo(fits$crude), loo(fits$adjusted))

write_json(list(
  versions = list(loo = format(packageVersion("loo")), rstanarm = format(packageVersion("rstanarm"))),
  psis = psis,
  stacking = as.numeric(stacking_weights(pointwise, optim_control = list(reltol = 1e-14))),
  flat_priors = described,
  crude_less_adjusted = list(elpd_diff = gap[2, "elpd_diff"], se_diff = gap[2, "se_diff"])
), "tests/reference/checking.json", auto_unbox = TRUE, digits = 10)
