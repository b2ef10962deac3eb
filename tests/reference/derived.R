# Reference values for predictions, group means, effects and standardized coefficients.
# Run in this folder: Rscript derived.R
suppressMessages({
  library(emmeans)
  library(marginaleffects)
  library(jsonlite)
})

sat <- read.csv("../../data/sat.csv")
penguins <- na.omit(read.csv("../../data/penguins.csv", na.strings = c("", "NA")))
nhefs <- read.csv("../../data/nhefs.csv")
nhefs$exercise <- factor(nhefs$exercise)
nhefs$education <- factor(nhefs$education)
nhefs$w <- 1 + nhefs$seqn %% 3
tight <- glm.control(epsilon = 1e-13, maxit = 100)

models <- list(
  linear = lm(sat ~ expend * salary + I(expend^2) + log(frac), sat),
  weighted = lm(sat ~ expend + log(frac), sat, weights = ratio),
  cells = lm(body_mass_g ~ species * sex + island + log(bill_length_mm), penguins),
  gamma = glm(body_mass_g ~ species + sex * bill_length_mm, Gamma("log"), penguins, control = tight),
  logit = glm(death ~ exercise * age + sex + education + log(wt71), binomial, nhefs, control = tight),
  probit = glm(death ~ exercise + age + sex, binomial("probit"), nhefs, control = tight),
  repeated = glm(death ~ exercise + age + sex, binomial, nhefs[rep(seq_len(nrow(nhefs)), nhefs$w), ],
                 control = tight),
  rate = glm(smokeintensity ~ education + sex + wt71 + offset(log(age)), poisson, nhefs, control = tight)
)

predictions <- lapply(models, function(m) {
  rows <- head(if (inherits(m, "glm")) m$data else eval(m$call$data), 4)
  if (!inherits(m, "glm")) {
    w <- if (is.null(m$weights)) 1 else rows$ratio
    return(list(mean = predict(m, rows, interval = "confidence", level = 0.9),
                observation = predict(m, rows, interval = "prediction", level = 0.9, weights = w)))
  }
  p <- predict(m, rows, se.fit = TRUE)
  reach <- if (m$family$family == "Gamma") qt(0.95, m$df.residual) else qnorm(0.95)
  list(mean = m$family$linkinv(p$fit + outer(p$se.fit, c(0, -reach, reach))))
})
predictions$repeated <- NULL

effect <- function(model, variable, scale, step = 1) {
  m <- models[[model]]
  data <- if (inherits(m, "glm")) m$data else eval(m$call$data)
  x <- data[[variable]]
  asked <- setNames(list(if (is.numeric(x) && length(unique(x)) > 2) step else "reference"), variable)
  if (is.numeric(x) && length(unique(x)) == 2) asked <- variable
  kind <- c(difference = "differenceavg", ratio = "lnratioavg", odds_ratio = "lnoravg")[[scale]]
  found <- avg_comparisons(m, variables = asked, comparison = kind, newdata = data,
                           numderiv = "richardson")
  list(model = model, variable = variable, scale = scale, step = step,
       estimate = I(found$estimate), std_error = I(found$std.error))
}
effects <- list(
  effect("linear", "expend", "difference", 0.5), effect("linear", "frac", "ratio", 10),
  effect("weighted", "frac", "difference"), effect("cells", "species", "difference"),
  effect("gamma", "sex", "ratio"), effect("gamma", "bill_length_mm", "difference", 2),
  effect("logit", "exercise", "difference"), effect("logit", "exercise", "ratio"),
  effect("logit", "exercise", "odds_ratio"), effect("logit", "age", "odds_ratio", 10),
  effect("logit", "wt71", "difference", 5), effect("logit", "sex", "ratio"),
  effect("probit", "exercise", "ratio"), effect("repeated", "exercise", "difference"),
  effect("rate", "education", "difference")
)

groups <- function(model, factor) {
  means <- suppressMessages(emmeans(models[[model]], factor))
  shown <- summary(means, type = "response")
  adjusts <- c("holm", "bonferroni", "tukey", "fdr", "none")
  pairs <- lapply(setNames(nm = adjusts), function(adjust) {
    found <- summary(pairs(means, adjust = adjust), infer = TRUE)
    unname(as.matrix(found[, c(2, 3, 5, 6, 7, 8)]))
  })
  list(model = model, factor = factor, means = unname(as.matrix(shown[, c(2, 3, 5, 6)])), pairs = pairs)
}
means <- list(groups("cells", "species"), groups("cells", "island"), groups("gamma", "species"),
              groups("logit", "exercise"), groups("logit", "education"), groups("rate", "education"))

z <- function(x, sds = 1) (x - mean(x)) / (sds * sd(x))
table_of <- function(m) unname(summary(m)$coefficients[, 1:2])
refits <- list(
  linear = table_of(lm(terms(y ~ a + b + a:b + I(a^2) + c, keep.order = TRUE),
    with(sat, data.frame(y = z(sat), a = z(expend), b = z(salary), c = z(log(frac)))))),
  logit = table_of(glm(terms(death ~ exercise + education + age + exercise:age + sex + wt, keep.order = TRUE),
    binomial, transform(nhefs, age = z(age, 2), wt = z(log(wt71), 2)), control = tight))
)

versions <- sapply(c("base", "emmeans", "marginaleffects"), function(p) as.character(packageVersion(p)))
write_json(list(versions = as.list(versions), predictions = predictions, effects = effects,
                groups = means, refits = refits),
           "derived.json", digits = I(12), auto_unbox = TRUE, pretty = TRUE)
