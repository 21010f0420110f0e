# Mean differences with lm, car, emmeans and effectsize.
# `group` is a factor whose first level is the reference; every difference is focal minus reference.

# One ANOVA, or an ANCOVA if `covariates` (a list of factors, numbers and spline bases) has a column.
# Returns the data frames `test`, `groups`, `pairs` and `assumptions`.
compare_means <- function(score, group, covariates = list()) {
  covariates <- Filter(function(column) length(unique(column)) > 1, covariates)
  frame <- data.frame(score, group)
  terms <- sprintf("x%d", seq_along(covariates))  # the user's names never enter a formula
  for (k in seq_along(terms)) frame[[terms[k]]] <- covariates[[k]]
  frame <- droplevels(frame)
  model <- lm(reformulate(c(terms, "group"), "score"), frame)
  means <- emmeans::emmeans(model, "group", data = frame, nuisance = terms[vapply(covariates, is.factor, NA)],
                            wt.nuis = "proportional", nesting = NULL)
  list(test = group_test(model), groups = group_means(frame, means), pairs = group_pairs(frame, model, means),
       assumptions = assumptions(frame, model, terms, names(covariates)))
}

# A natural cubic spline whose knots are the distinct quantiles at 0, 1 / df, ..., 1.
build_spline_basis <- function(values, df) {
  knots <- unique(quantile(values, seq(0, 1, length.out = df + 1), names = FALSE))
  matrix(splines::ns(values, knots = knots[-c(1, length(knots))], Boundary.knots = range(knots)), length(values))
}

# Means, SDs and limits as the report rounds them, to steps of at least `metric_sd` / n.
round_groups <- function(groups, metric_sd) {
  unit <- 10^floor(log10(metric_sd / groups$n) + 1e-9)
  step <- pmax(ceiling(metric_sd / groups$n / unit - 1e-9) * unit, 10^(floor(log10(metric_sd) + 1e-9) - 2))
  round_to_step <- function(x) floor(x / step + 0.5 + 1e-7) * step
  margin <- round_to_step((groups$adjusted_high - groups$adjusted_low) / 2)
  columns <- c("mean", "sd", "adjusted_mean")
  groups[columns] <- lapply(groups[columns], round_to_step)
  transform(groups, adjusted_low = adjusted_mean - margin, adjusted_high = adjusted_mean + margin)
}

group_test <- function(model) {
  table <- car::Anova(model, type = 2)
  f <- table["group", "F value"]
  df1 <- table["group", "Df"]
  eta <- effectsize::F_to_eta2(f, df1, df.residual(model), alternative = "two.sided")
  data.frame(f, df1, df2 = df.residual(model), p = table["group", "Pr(>F)"], eta_squared = eta$Eta2_partial,
             eta_squared_low = eta$CI_low, eta_squared_high = eta$CI_high)
}

group_means <- function(frame, means) {
  scores <- split(frame$score, frame$group)
  adjusted <- confint(means)
  data.frame(group = names(scores), n = lengths(scores), mean = sapply(scores, mean), sd = sapply(scores, sd),
             adjusted_mean = adjusted$emmean, adjusted_low = adjusted$lower.CL, adjusted_high = adjusted$upper.CL,
             row.names = NULL)
}

# Every pair of groups, with Tukey's p. d is in pooled within-group SDs of the unadjusted score.
group_pairs <- function(frame, model, means) {
  names <- levels(frame$group)
  pairs <- do.call(rbind, lapply(seq_along(names)[-1], function(focal) cbind(focal, seq_len(focal - 1))))
  tukey <- summary(emmeans::contrast(means, "revpairwise"), adjust = "tukey")
  one_way <- lm(score ~ group, frame)
  d <- tukey$estimate / sigma(one_way)
  if (ncol(frame) == 2) {
    noncentrality <- effectsize::t_to_d(tukey$t.ratio, tukey$df)[c("CI_low", "CI_high")] * sqrt(tukey$df) / 2
    limits <- noncentrality * tukey$SE / sigma(one_way)
  } else {
    sizes <- emmeans::eff_size(means, sigma(one_way), df.residual(one_way), method = "revpairwise")
    limits <- confint(sizes)[c("lower.CL", "upper.CL")]
  }
  data.frame(focal = names[pairs[, 1]], reference = names[pairs[, 2]], points = tukey$estimate,
             points_se = tukey$SE, d, d_low = limits[[1]], d_high = limits[[2]], p_pair = tukey$p.value)
}

# Brown and Forsythe's test on the residuals, and each covariate's interaction with the groups.
assumptions <- function(frame, model, terms, names) {
  spread <- car::leveneTest(residuals(model), frame$group, center = median)
  rows <- data.frame(assumption = "equal_variances", covariate = "", f = spread[1, "F value"], df1 = spread$Df[1],
                     df2 = spread$Df[2], p = spread[1, "Pr(>F)"])
  for (k in seq_along(terms)) {
    test <- anova(model, lm(reformulate(c(terms, "group", paste0("group:", terms[k])), "score"), frame))[2, ]
    rows[k + 1, ] <- list("equal_slopes", names[k], test$F, test$Df, test$Res.Df, test$`Pr(>F)`)
  }
  rows
}

cliffs_delta <- function(focal, reference) {
  delta <- effectsize::cliffs_delta(focal, reference, verbose = FALSE)
  data.frame(n = length(focal), delta = delta[[1]], delta_low = delta$CI_low, delta_high = delta$CI_high,
             p = wilcox.test(focal, reference, exact = FALSE, correct = FALSE)$p.value)
}

# The positions of one random matched sample: in each cell, as many of every group as its smallest group has.
draw_matched <- function(group, cell) {
  quota <- apply(table(cell, group), 1, min)
  shuffled <- sample.int(length(group))
  rank <- ave(shuffled, cell[shuffled], group[shuffled], FUN = seq_along)
  shuffled[rank <= quota[as.character(cell[shuffled])]]
}

# For each focal group, the size of a matched sample, and the mean and SD of d over many of them.
matched_draws <- function(score, group, cell, draws) {
  d <- replicate(draws, {
    people <- draw_matched(group, cell)
    scores <- split(score[people], group[people])
    (sapply(scores, mean)[-1] - mean(scores[[1]])) / sqrt(mean(sapply(scores, var)))
  })
  d <- matrix(d, ncol = draws)
  n <- length(draw_matched(group, cell)) / nlevels(group)
  data.frame(focal = levels(group)[-1], n_reference = n, n_focal = n, draws_mean = rowMeans(d),
             draws_sd = apply(d, 1, sd))
}
