# Adjustment sets of 200 random diagrams, from dagitty. Run in this folder: Rscript dag.R
library(dagitty)
set.seed(1)

# Variables are single letters, so a set is written as a word.
word <- function(names) paste(sort(unlist(names)), collapse = "")
words <- function(sets) I(sort(vapply(unname(unclass(sets)), word, "")))

random_case <- function() {
  n <- sample(5:12, 1)
  v <- sample(letters[1:n]) # in causal order
  pairs <- t(combn(v, 2))
  arrows <- pairs[runif(nrow(pairs)) < runif(1, 2, 4) / n, , drop = FALSE]
  hidden <- pairs[runif(nrow(pairs)) < sample(c(0, 0.06), 1), , drop = FALSE]
  # Late variables have the most back doors. One time in ten, the outcome comes first.
  ends <- v[sort(sample(n, 2, prob = (1:n)^2), decreasing = runif(1) < 0.1)]
  x <- ends[1]
  y <- ends[2]
  others <- setdiff(v, ends)
  latent <- others[runif(n - 2) < 0.15]
  observed <- setdiff(others, latent)
  diagram <- function(arrows) {
    paste(c(
      "dag{", sort(v), sprintf("%s[latent]", latent), sprintf("%s->%s", arrows[, 1], arrows[, 2]),
      sprintf("%s<->%s", hidden[, 1], hidden[, 2]), "}"
    ), collapse = " ")
  }
  g <- dagitty(diagram(arrows))
  indirect <- dagitty(diagram(arrows[arrows[, 1] != x | arrows[, 2] != y, , drop = FALSE]))
  sets <- unique(lapply(1:8, function(i) observed[runif(length(observed)) < i / 10]))
  # dagitty has no test of a set for the direct effect: this is the single-door criterion.
  single_door <- function(z) !any(z %in% descendants(g, y)) && dseparated(indirect, x, y, z)
  list(
    dag = diagram(arrows), exposure = x, outcome = y,
    total = words(adjustmentSets(g, x, y)),
    direct = words(adjustmentSets(g, x, y, effect = "direct")),
    tried = I(vapply(sets, word, "")),
    valid_total = I(vapply(sets, function(z) as.integer(isAdjustmentSet(g, z, x, y)), 0L)),
    valid_direct = I(vapply(sets, function(z) as.integer(single_door(z)), 0L))
  )
}

cases <- replicate(200, jsonlite::toJSON(random_case(), auto_unbox = TRUE))
writeLines(c(
  sprintf('{"dagitty": "%s", "cases": [', packageVersion("dagitty")),
  paste(cases, collapse = ",\n"), "]}"
), "dag.json")
