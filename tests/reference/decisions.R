# Simulates decisions/data.csv and writes R's results for it beside it. From the top of the project:
#   Rscript tests/reference/decisions.R
for (name in c("survey", "decisions")) source(file.path("templates/r", paste0(name, ".R")))
set.seed(20)
group <- factor(rep(c("A", "B"), c(260, 140)))
cluster <- sample(40, length(group), TRUE)
trait <- rnorm(length(group)) + rnorm(40, sd = 0.4)[cluster] - 0.6 * (group == "B")
outcome <- 3 + 0.5 * trait - 0.3 * (group == "B") + rnorm(length(group), sd = 0.5 + 0.3 * (trait > 0))
data <- data.frame(
  group, cluster, stratum = cluster %% 4, weight = round(runif(length(group), 0.5, 3), 2),
  score = round(100 + 15 * trait), grade = round(outcome, 2), passed = as.integer(outcome > 2.8)
)
data$grade[sample(nrow(data), 30)] <- NA
write_rows <- function(rows, name) {
  write.csv(rows, file.path("tests/reference/decisions", paste0(name, ".csv")), row.names = FALSE, na = "")
}
write_rows(data, "data")

designs <- list(simple = NULL, complex = data[c("weight", "cluster", "stratum")])
tables <- list()
for (name in names(designs)) {
  design <- designs[[name]]
  add <- function(stem, ...) tables[[stem]] <<- rbind(tables[[stem]], data.frame(design = name, ...))
  frame <- data.frame(group, score = data$score, weight = if (is.null(design)) 1 else design$weight)
  for (cut in c(100, 125)) {
    add("impact", cut, compare_rates(cbind(frame, reached = data$score >= cut), design, seq_len(nrow(data))))
  }
  for (criterion in c("grade", "passed")) {
    people <- which(!is.na(data[[criterion]]))
    own <- cbind(frame, outcome = data[[criterion]])[people, ]
    add("prediction", criterion, compare_lines(own, criterion == "passed", design, people))
  }
  add("classification", compare_accuracy(cbind(frame, outcome = data$passed, reached = data$score >= 100)))
}
for (stem in names(tables)) write_rows(tables[[stem]], stem)

curves <- lapply(split(data, group), function(own) pROC::roc(own$passed, own$score, direction = "<", quiet = TRUE))
cases <- data[data$passed == 1 & group == "B", ]
wilson <- prop.test(sum(cases$score >= 100), nrow(cases), correct = FALSE)$conf.int
write_rows(name = "intervals", data.frame(
  auc_reference = as.numeric(curves$A$auc), auc_focal = as.numeric(curves$B$auc),
  auc_variance_reference = pROC::var(curves$A), auc_variance_focal = pROC::var(curves$B),
  sensitivity_focal_low = wilson[1], sensitivity_focal_high = wilson[2]
))
