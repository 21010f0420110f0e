# Simulates a data set, and writes what mirt finds in it under each item model to tests/reference/irt/.
#
#   Rscript tests/reference/item_models.R      (from the project's root; R 4.5, mirt 1.46.1)
source("templates/r/irt.R")

# Partial credit items, the binary ones with the asymptote `guessing`. Item 1 is harder in the focal group.
simulate <- function(size, categories, guessing) {
  group <- factor(rep(c("Ref", "Foc"), each = size), c("Ref", "Foc"))
  trait <- rnorm(2 * size, c(0, -0.4)[group], c(1, 1.1)[group])
  codes <- sapply(seq_along(categories), function(item) {
    steps <- seq_len(categories[item] - 1)
    logits <- runif(1, 1, 1.8) * outer(trait - 0.6 * (item == 1 & group == "Foc"), runif(1, -0.6, 0.6) + steps - mean(steps), "-")
    responses <- apply(logits, 1, function(row) sample(categories[item], 1, prob = exp(cumsum(c(0, row))))) - 1
    responses <- pmax(responses, categories[item] == 2 & runif(2 * size) < guessing)
    replace(responses, runif(2 * size) < 0.03, NA)
  })
  data.frame(group, weight = round(rlnorm(2 * size, 0, 0.5), 3), setNames(as.data.frame(codes), paste0("i", seq_along(categories))))
}

save <- function(table, name) {
  table[] <- lapply(table, function(column) if (is.double(column)) signif(column, 9) else column)
  write.csv(table, sprintf("tests/reference/irt/%s.csv", name), row.names = FALSE, na = "", quote = FALSE)
}

set.seed(20270107)
data <- simulate(700, c(2, 3, 2, 2, 4, 2), 0.15)
save(data, "achievement")
is_binary <- c(1, 0, 1, 1, 0, 1)
runs <- list(
  partial_credit = list(model = irt_model("partial_credit")),
  rasch = list(model = irt_model("rasch")),
  fixed_guessing = list(model = irt_model("3pl", 0.15 * is_binary)),
  estimated_guessing = list(model = irt_model("3pl", 0.15 * is_binary, TRUE)),
  weighted = list(weights = data$weight)
)
tables <- list()
for (run in names(runs)) {
  result <- do.call(irt_item_functioning, c(list(data[-(1:2)], data$group, anchors = c("i4", "i5", "i6")), runs[[run]]))
  values <- subset(mirt::mod2values(result$fit), est & name %in% c("a1", "g"))
  parameters <- with(values, data.frame(group = levels(data$group)[factor(group)], item = sub("item", "i", item),
                                        parameter = ifelse(name == "g", "c", "a"), estimate = value))
  rows <- list(dif = result$dif, dtf = cbind(result$dtf, log_likelihood = irt_log_posterior(result$fit)), parameters = parameters)
  for (name in names(rows)) tables[[name]] <- rbind(tables[[name]], cbind(set = "achievement", run, rows[[name]]))
}
for (name in names(tables)) save(tables[[name]], paste0("achievement_", name))
