# Simulates means_data.csv and writes R's results for it to means.json. From the top of the project:
#   Rscript tests/reference/means.R
source("templates/r/means.R")
set.seed(6)
sizes <- c(A = 90, B = 60, C = 45, D = 25)
group <- factor(rep(names(sizes), sizes))
age <- round(runif(length(group), 18, 60) + 4 * (group == "B"))
region <- factor(sample(c("north", "south", "west"), length(group), TRUE, c(.5, .3, .2)))
effect <- c(0, 1, 6, -4)[group] + .2 * age + 3 * (region == "west")
score <- round(42 + effect + rnorm(length(group), sd = c(8, 9, 10, 14)[group]), 1)
item <- findInterval(rnorm(length(group)) + .6 * (group == "B"), c(.4, 1, 1.7))
data <- data.frame(group, age, region, score, item)
write.csv(data, "tests/reference/means_data.csv", row.names = FALSE, quote = FALSE)

# The first 25 of each group are as large as each other, so matching keeps them all.
equal <- data[ave(age, group, FUN = seq_along) <= 25, ]
two <- droplevels(equal[equal$group %in% c("A", "C"), ])
ancova <- compare_means(score, group, data[c("age", "region")])
model <- lm(score ~ group + age + region, data)
robust <- emmeans::emmeans(model, "group", vcov. = car::hccm(model, "hc3"))
ancova$pairs$p_robust <- summary(pairs(robust, reverse = TRUE))$p.value
pair <- droplevels(data[data$group %in% c("A", "B"), ])
results <- list(
  ancova = ancova,
  anova = compare_means(equal$score, equal$group),
  two_groups = compare_means(two$score, two$group),
  cohens_d = as.data.frame(effectsize::cohens_d(two$score[two$group == "C"], two$score[two$group == "A"])),
  item = cliffs_delta(equal$item[equal$group == "B"], equal$item[equal$group == "A"]),
  draws = matched_draws(pair$score, pair$group, interaction(pair$region, findInterval(pair$age, c(30, 45))), 4000)
)
jsonlite::write_json(results, "tests/reference/means.json", digits = 12, pretty = TRUE)
