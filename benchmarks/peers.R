# Time rstanarm or fixest on one job from peers.py, in a warm process, and print the result as JSON.
suppressMessages(library(jsonlite))
job <- fromJSON(commandArgs(TRUE)[1])
columns <- lapply(job$columns, function(name) readBin(file.path(job$folder, name), "double", job$rows))
data <- as.data.frame(setNames(columns, job$columns))
if (!is.null(data$g)) data$g <- sprintf("level%03d", data$g)

# As in common.py: the first call only warms up, unless it takes a minute.
timed <- function(call, budget = 3) {
  times <- c()
  while (length(times) < 7 && sum(times[-1]) < budget && sum(times[1]) < 60) {
    times <- c(times, system.time(result <- call())[["elapsed"]])
  }
  c(result, seconds = median(if (length(times) > 1) times[-1] else times))
}

if (job$tool == "rstanarm") {
  suppressMessages(library(rstanarm))
  family <- switch(job$family, gaussian = gaussian(), binomial = binomial(), poisson = poisson(),
                   negative_binomial = neg_binomial_2(), gamma = Gamma("log"))
  priors <- if (job$same_priors) list(prior = normal(0, 2.5), prior_intercept = normal(0, 2.5))
  run <- function(data, qr, cores, iter = 2000) {
    options <- list(as.formula(job$formula), family, quote(data), QR = qr, cores = cores, iter = iter, refresh = 0, seed = 1)
    fit <- suppressWarnings(do.call(stan_glm, c(options, priors)))
    draws <- as.array(fit)
    posterior_interval(fit, 0.95)
    list(ess = min(apply(draws, 3, posterior::ess_bulk)), estimate = mean(draws[, , "x0"]),
         error = sd(draws[, , "x0"]))
  }
  invisible(run(head(data, 200), FALSE, 1, 100))
  # QR changes what a prior means. On small data, starting processes costs more than it saves.
  settings <- expand.grid(qr = c(FALSE, if (!job$same_priors) TRUE), cores = c(2, if (job$rows < 1000) 1))
  results <- Map(function(qr, cores) timed(function() run(data, qr, cores)), settings$qr, settings$cores)
  best <- results[[which.max(sapply(results, function(x) x$ess / x$seconds))]]
} else {
  suppressMessages(library(fixest))
  setFixest_nthreads(2)
  formula <- as.formula(sprintf("y ~ csw(%s)", paste(job$steps, collapse = ", ")))
  vcov <- switch(job$errors, nonrobust = "iid", HC3 = "hc3", cluster = ~id)
  run <- function(data) {
    fits <- if (job$family == "gaussian") feols(formula, data, vcov = vcov) else
      feglm(formula, data, family = "binomial", vcov = vcov)
    confint(fits)
    last <- fits[[length(fits)]]
    list(estimate = coef(last)[["x0"]], error = se(last)[["x0"]])
  }
  invisible(run(head(data, 5000)))
  best <- timed(function() run(data), budget = 6)
}
cat(toJSON(c(best, version = as.character(packageVersion(job$tool))), auto_unbox = TRUE, digits = NA))
