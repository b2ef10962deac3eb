# Fits, robust errors, tests and diagnostics from stats, MASS, sandwich, car, nlme and numDeriv.
# Run in this folder: Rscript frequentist.R
suppressMessages({ library(MASS); library(sandwich); library(car); library(lmtest) })
set.seed(1)

n <- 90
sim <- data.frame(
  x = round(rnorm(n), 2), g = sample(c("a", "b", "c"), n, TRUE, c(0.45, 0.3, 0.25)),
  h = sample(c("u", "v"), n, TRUE), w = round(runif(n, 0.4, 3), 1), f = sample(1:3, n, TRUE),
  site = sample(14, n, TRUE), o = round(runif(n, -0.3, 0.3), 2), t = round(runif(n, 0.5, 2), 1),
  trials = sample(8:20, n, TRUE)
)
sim <- within(sim, {
  z <- round(0.5 * x + rnorm(n), 2)
  eta <- 0.25 * x - 0.15 * z + 0.3 * (g == "b")
  y <- round(5 + 3 * eta + rnorm(n, sd = ifelse(h == "u", 0.5, 1.2)), 2)
  heavy <- round(2 + 3 * eta + rt(n, 2.5), 2)
  size <- round(rgamma(n, 6, 6 / exp(1 + eta)), 2)
  count <- rpois(n, t * exp(1.8 + eta))
  over <- rnbinom(n, mu = t * exp(1.5 + eta), size = 2)
  event <- rbinom(n, 1, plogis(2 * eta))
  yes <- rbinom(n, trials, plogis(eta - 0.5))
  no <- trials - yes
  rm(eta)
})
own <- function(name) read.csv(sprintf("../../data/%s.csv", name), na.strings = "")
data <- list(sim = sim, sat = own("sat"), penguins = own("penguins"), nhefs = own("nhefs"))

patsy <- function(names) {
  names <- gsub("(^|:)(g|h|species|island|sex)([A-Za-z]+)", "\\1\\2[T.\\3]", names)
  sub("(Intercept)", "Intercept", names, fixed = TRUE)
}
named <- function(x) as.list(setNames(x, patsy(names(x))))
errors <- function(V) named(sqrt(diag(V)))
tests <- function(table, statistic, sum_sq = NULL) {
  table <- table[!rownames(table) %in% c("(Intercept)", "Residuals", "NULL"), ]
  Filter(length, list(
    term = I(rownames(table)), df = I(table$Df), statistic = I(table[[statistic]]),
    p_value = I(table[[ncol(table)]]), sum_sq = if (length(sum_sq)) I(table[[sum_sq]])
  ))
}

# The options have regcompare's names. Frequency weights are honoured by repeating rows.
case <- function(id, formula, family = "gaussian", link = NULL, on = "sim", ...) {
  options <- list(...)
  d <- data[[on]]
  d <- d[complete.cases(d[all.vars(as.formula(formula))]), ]
  column <- function(name, otherwise) if (is.null(name)) rep(otherwise, nrow(d)) else d[[name]]
  copies <- rep(seq_len(nrow(d)), column(options$freq_weights, 1))
  d <- d[copies, ]
  d$W <- column(c(options$weights, options$sampling_weights), 1)
  d$O <- column(options$offset, 0) + log(column(options$exposure, 1))
  model <- update(as.formula(sub("yes + no", "cbind(yes, no)", formula, fixed = TRUE)),
                  . ~ . + offset(O))
  sampled <- !is.null(options$sampling_weights)
  linear <- family == "gaussian" && is.null(link)
  scaled <- family %in% c("gaussian", "gamma")
  tight <- glm.control(1e-15, 500)
  refit <- function(model) {
    if (linear) return(do.call(lm, list(model, d, weights = quote(W))))
    if (family == "negative_binomial") {
      return(suppressWarnings(do.call(glm.nb, list(model, d, weights = quote(W), control = tight))))
    }
    maker <- get(if (family == "gamma") "Gamma" else family)
    kind <- if (is.null(link)) maker() else do.call(maker, list(link))
    arguments <- list(model, kind, d, weights = quote(W), control = tight)
    first <- suppressWarnings(do.call(glm, arguments))
    # glm keeps the weights of its last step but one, so let it take more from the top.
    for (i in 1:3) {
      arguments$etastart <- first$linear.predictors
      first <- suppressWarnings(do.call(glm, arguments))
    }
    first
  }
  m <- refit(model)
  out <- list(id = id, data = on, formula = formula, family = family, link = link,
              options = if (length(options)) options, estimate = named(coef(m)))
  V <- sapply(paste0("HC", 0:3), function(type) vcovHC(m, type), simplify = FALSE)
  if (on == "sim") V$cluster <- vcovCL(m, d$site, "HC1")
  if (!sampled) V$nonrobust <- vcov(m)
  out$errors <- lapply(V, errors)
  gvif <- as.matrix(suppressMessages(vif(m)))
  out$vif <- as.list(gvif[, 1])

  statistic <- if (scaled) "F" else "Chisq"
  wald <- function(type, V) {
    tests(car:::Anova.default(m, type = type, test.statistic = statistic, vcov. = V), statistic)
  }
  out$wald <- list(`2` = wald(2, V$HC3), `3` = wald(3, V$HC3))
  # The model against itself without its last two terms.
  last <- tail(attr(terms(m), "term.labels"), 2)
  out$smaller <- paste(formula, "-", paste(last, collapse = " - "))
  assigned <- attr(model.matrix(m), "assign")
  R <- diag(length(assigned))[assigned > max(assigned) - 2, ]
  out$nested <- lapply(V[names(V) %in% c("HC3", "cluster")], function(V) {
    linearHypothesis(m, R, vcov. = V, test = statistic)[2, statistic]
  })
  if (sampled) return(Filter(length, out))

  out$loglik <- as.numeric(logLik(m))
  out$deviance <- deviance(m)
  out$null_deviance <- if (!linear && family != "negative_binomial") m$null.deviance
  out$theta <- m$theta
  held <- m
  if (family == "negative_binomial") {
    held <- glm(model, negative.binomial(m$theta), d, weights = W, control = tight)
  }
  out$anova <- if (linear) {
    lapply(list(`1` = anova(m), `2` = Anova(m), `3` = Anova(m, type = 3)), tests, "F value", "Sum Sq")
  } else if (scaled) {
    list(`1` = tests(anova(m, test = "F"), "F", "Deviance"),
         `2` = tests(Anova(m, test.statistic = "F"), "F value", "Sum Sq"))
  } else {
    list(`1` = tests(anova(held, dispersion = 1, test = "Chisq"), "Deviance"),
         `2` = tests(Anova(m), "LR Chisq"), `3` = tests(Anova(m, type = 3), "LR Chisq"))
  }
  if (!scaled) {
    limits <- suppressMessages(confint(m))
    out$profile <- list(conf_low = named(limits[, 1]), conf_high = named(limits[, 2]))
  }
  shown <- match(unique(copies), copies)[1:4]
  moves <- dfbetas(m)[shown, ]
  colnames(moves) <- sprintf("dfbetas[%s]", patsy(colnames(moves)))
  out$influence <- as.list(data.frame(
    fitted = fitted(m)[shown], leverage = hatvalues(m)[shown], std_residual = rstandard(m)[shown],
    student_residual = rstudent(m)[shown], cooks_distance = cooks.distance(m)[shown], moves,
    check.names = FALSE
  ))
  Filter(length, out)
}

right <- "~ x + g + z + x:g"
on_sim <- function(id, outcome, ...) case(id, paste(outcome, right), ...)
adding <- function(id, outcome, ...) case(id, paste(outcome, "~ x + g + z"), ...)
cases <- list(
  case("sat", "sat ~ expend + log(frac) + ratio + salary", on = "sat"),
  case("penguins", "body_mass_g ~ bill_length_mm + species + sex + species:sex", on = "penguins"),
  case("nhefs", "death ~ qsmk + age + wt71 + qsmk:age", "binomial", on = "nhefs"),
  on_sim("linear_weights_offset", "y", weights = "w", offset = "o"),
  on_sim("linear_frequencies", "y", weights = "w", freq_weights = "f"),
  on_sim("linear_sampled", "y", sampling_weights = "w"),
  adding("gaussian_log", "y", "gaussian", "log", weights = "w", offset = "o"),
  adding("gaussian_inverse", "y", "gaussian", "inverse"),
  on_sim("logit_frequencies", "event", "binomial", freq_weights = "f", offset = "o"),
  adding("logit_sampled", "event", "binomial", sampling_weights = "w"),
  on_sim("probit", "event", "binomial", "probit"),
  on_sim("cloglog_trials", "yes + no", "binomial", "cloglog", exposure = "t"),
  adding("binomial_log", "yes + no", "binomial", "log"),
  adding("binomial_identity", "yes + no", "binomial", "identity", freq_weights = "f"),
  on_sim("poisson_exposure", "count", "poisson", exposure = "t", weights = "w"),
  adding("poisson_sampled", "count", "poisson", sampling_weights = "w", freq_weights = "f"),
  adding("poisson_identity", "count", "poisson", "identity"),
  adding("poisson_inverse", "count", "poisson", "inverse"),
  on_sim("negative_binomial", "over", "negative_binomial", exposure = "t"),
  adding("negative_binomial_frequencies", "over", "negative_binomial", freq_weights = "f"),
  adding("negative_binomial_sampled", "over", "negative_binomial", sampling_weights = "w"),
  on_sim("gamma_weights", "size", "gamma", "log", weights = "w", offset = "o"),
  adding("gamma_inverse", "size", "gamma", "inverse", freq_weights = "f"),
  adding("gamma_identity", "size", "gamma", "identity"),
  adding("gamma_sampled", "size", "gamma", "log", sampling_weights = "w")
)

# Student-t errors and models of sigma: the log density written out, and a general optimiser.
joint <- function(id, outcome, family, dispersion = NULL, weights = NULL) {
  D <- model.matrix(as.formula(c(dispersion, "~ 1")[1]), sim)
  w <- if (is.null(weights)) 1 else sim[[weights]]
  climb <- function(X, held = 0) {
    each <- function(p) {
      sigma <- drop(exp(D %*% p[ncol(X) + seq_len(ncol(D))])) / sqrt(w)
      e <- (sim[[outcome]] - held - drop(X %*% p[seq_len(ncol(X))])) / sigma
      (if (family == "gaussian") dnorm(e, log = TRUE) else dt(e, exp(p[length(p)]), log = TRUE)) -
        log(sigma)
    }
    total <- function(p) sum(each(p))
    p <- c(coef(lm.fit(X, sim[[outcome]] - held)), rep(0, ncol(D)), if (family != "gaussian") 1)
    p <- optim(p, total, method = "BFGS", control = list(fnscale = -1, reltol = 1e-14))$par
    for (i in 1:2) p <- p - solve(numDeriv::hessian(total, p), numDeriv::grad(total, p))
    list(p = p, value = total(p), H = numDeriv::hessian(total, p), S = numDeriv::jacobian(each, p))
  }
  X <- model.matrix(~ x + g + z, sim)
  k <- ncol(X)
  top <- climb(X)
  B <- solve(-top$H)
  part <- function(V) errors(`dimnames<-`(V[1:k, 1:k], list(colnames(X), colnames(X))))
  HC0 <- B %*% crossprod(top$S) %*% B
  sums <- rowsum(top$S, sim$site)
  cluster <- B %*% crossprod(sums) %*% B * nrow(sums) / (nrow(sums) - 1) * (n - 1) / (n - k)
  fall <- function(b) 2 * (top$value - climb(X[, -2], b * sim$x)$value) - qchisq(0.95, 1)
  limit <- function(side) uniroot(fall, sort(top$p[2] + c(0, side)), tol = 1e-10)$root
  options <- Filter(length, list(dispersion = dispersion, weights = weights))
  Filter(length, list(
    id = id, data = "sim", formula = paste(outcome, "~ x + g + z"), family = family,
    options = options, estimate = named(top$p[1:k]), loglik = top$value,
    errors = list(nonrobust = part(B), HC0 = part(HC0), HC1 = part(HC0 * n / (n - k)),
                  cluster = part(cluster)),
    log_extra = unname(top$p[-(1:k)]), log_extra_error = sqrt(diag(B))[-(1:k)],
    profile_x = c(limit(-1), limit(1)), lr_g = 2 * (top$value - climb(X[, -(3:4)])$value)
  ))
}
joints <- list(
  joint("student_t", "heavy", "student_t"),
  joint("student_t_dispersion", "heavy", "student_t", "~ h", "w"),
  joint("dispersion", "y", "gaussian", "~ h")
)
gls <- nlme::gls(y ~ x + g + z, sim, weights = nlme::varIdent(form = ~ 1 | h), method = "ML")

plain <- lm(y ~ x + h + z, sim)
other <- list(
  gls = list(estimate = named(coef(gls)), loglik = as.numeric(logLik(gls))),
  hypothesis = linearHypothesis(plain, c("x + 2 * z = 0.5", "hv = 0"))[2, c("F", "Pr(>F)")],
  curvature = max(abs(residualPlots(plain, plot = FALSE)[, 1]), na.rm = TRUE),
  breusch_pagan = unname(bptest(plain)$p.value),
  shapiro = shapiro.test(residuals(plain))$p.value,
  outlier = unname(outlierTest(lm(heavy ~ x + h + z, sim))$bonf.p[1])
)
other$hypothesis <- unname(unlist(other$hypothesis))

line <- function(x) jsonlite::toJSON(x, auto_unbox = TRUE, digits = I(10), null = "null")
block <- function(items) paste0("[\n", paste(sapply(items, line), collapse = ",\n"), "\n]")
writeLines(sprintf('{"sim": %s,\n"other": %s,\n"cases": %s,\n"joint": %s}', line(as.list(sim)),
                   line(other), block(cases), block(joints)), "frequentist.json")
