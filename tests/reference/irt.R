# Simulates three data sets and writes what mirt finds in them to tests/reference/irt/.
#
#   Rscript tests/reference/irt.R      (from the project's root; R 4.5, mirt 1.46.1)
source("templates/r/irt.R")
output_directory <- "tests/reference/irt"
dir.create(output_directory, showWarnings = FALSE)

# Items 1 and 2 differ in the first focal group, in location and in slope; item 3 differs in the second.
simulate <- function(sizes, categories, missing) {
  group <- factor(rep(c("Ref", "Foc", "Foc2")[seq_along(sizes)], sizes), c("Ref", "Foc", "Foc2")[seq_along(sizes)])
  trait <- rnorm(length(group), c(0, -0.4, 0.3)[group], c(1, 1.15, 0.85)[group])
  codes <- sapply(seq_along(categories), function(item) {
    slope <- runif(1, 1, 2.4) * ifelse(item == 2 & group == "Foc", 0.55, 1)
    shift <- -0.6 * (item == 1 & group == "Foc") + 0.5 * (item == 3 & group == "Foc2")
    cuts <- runif(1, -0.6, 0.6) + 1.6 * qnorm(seq_len(categories[item] - 1) / categories[item])
    answers <- findInterval(trait + shift + rlogis(length(trait)) / slope, cuts)
    replace(answers, runif(length(answers)) < missing, NA)
  })
  list(codes = setNames(as.data.frame(codes), paste0("i", seq_along(categories))), group = group)
}

save <- function(table, name) {
  table[] <- lapply(table, function(column) if (is.double(column)) signif(column, 9) else column)
  write.csv(table, file.path(output_directory, paste0(name, ".csv")), row.names = FALSE, na = "", quote = FALSE)
}

set.seed(20170101)
sets <- list(
  binary = simulate(c(500, 400), rep(2, 8), 0),
  mixed = simulate(c(400, 350), c(4, 5, 2, 3, 4, 2, 7), 0.06),
  three = simulate(c(350, 300, 300), rep(3, 6), 0)
)
# mirt has no consensus linking. It fits and tests the anchors that the package selects.
consensus_anchors <- list(binary = c("i3", "i5", "i6", "i7"), mixed = c("i3", "i4", "i5", "i6"), three = c("i4", "i5", "i6"))
runs <- list(
  consensus = list(test_anchors = TRUE),
  aoaa = list(screen = "aoaa"),
  aata = list(screen = "aata"),
  aata_min = list(screen = "aata", criterion = "min_chisq", count = 1),
  aata_nonsig = list(screen = "aata", criterion = "nonsig"),
  given = list(screen = "aata", anchors = c("i4", "i5"))
)

tables <- list()
keep <- function(name, rows) tables[[name]] <<- rbind(tables[[name]], rows)
for (set in names(sets)) {
  codes <- sets[[set]]$codes
  group <- sets[[set]]$group
  save(cbind(group, codes), set)
  runs$consensus$anchors <- consensus_anchors[[set]]
  for (run in names(runs)) {
    result <- do.call(irt_item_functioning, c(list(codes, group), runs[[run]]))
    keep("dif", cbind(set, run, result$dif))
    keep("dtf", cbind(set, run, result$dtf, log_likelihood = mirt::extract.mirt(result$fit, "logLik")))
  }

  # The last run's model, read with mirt's own functions.
  estimates <- mirt::coef(result$fit, printSE = TRUE)
  locations <- mirt::coef(result$fit, printSE = TRUE, IRTpars = TRUE)
  for (g in seq_len(nlevels(group))) for (item in seq_along(codes)) {
    both <- cbind(estimates[[g]][[item]], locations[[g]][[item]][, -1, drop = FALSE])
    k <- seq_len(ncol(estimates[[g]][[item]]) - 1)
    keep("parameters", data.frame(set, group = levels(group)[g], item = names(codes)[item],
                                  parameter = c("a", paste0("d", k), paste0("b", k)), estimate = both[1, ], se = both[2, ]))
  }
  for (g in seq_len(nlevels(group))[-1]) {
    trait <- estimates[[g]]$GroupPars
    keep("parameters", data.frame(set, group = levels(group)[g], item = NA, parameter = c("mean", "sd"),
                                  estimate = c(trait[1, 1], sqrt(trait[1, 2])),
                                  se = c(trait[2, 1], trait[2, 2] / (2 * sqrt(trait[1, 2])))))
  }
  tested <- setdiff(seq_along(codes), 4:5)
  wald <- function(parameters, item) mirt::DIF(result$fit, parameters, items2test = item, Wald = TRUE, verbose = FALSE)$W
  if (nlevels(group) == 2) for (item in tested) {
    keep("wald", data.frame(set, item = names(codes)[item], whole = wald(colnames(estimates[[1]][[item]]), item),
                            slope = wald("a1", item)))
  }
}
for (name in names(tables)) save(tables[[name]], name)

total <- rowSums(sets$binary$codes)
shared <- total %in% names(which(table(total) > 1))
save(do.call(rbind, lapply(names(sets$binary$codes), function(item) {
  test <- mantelhaen.test(sets$binary$group[shared], 1 - sets$binary$codes[shared, item], total[shared])
  data.frame(item, chisq = unname(test$statistic), odds_ratio = unname(test$estimate),
             log_odds_se = diff(log(test$conf.int)) / (2 * qnorm(0.975)))
})), "mantel_haenszel")
