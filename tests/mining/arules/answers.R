# Makes answers.json: generated baskets, and what R's arules finds in them. Run `Rscript answers.R` here.
suppressMessages({ library(arules); library(jsonlite) })
set.seed(1)
items <- letters[1:8]
baskets <- lapply(1:256, function(n) {
  habit <- list(c("a", "c"), c("d", "e", "g"), c("b", "h"), "f")[[sample(4, 1)]]
  sort(unique(c(habit[runif(length(habit)) < 0.8], sample(items, sample(1:2, 1)))))
})
sales <- transactions(baskets)
itemInfo(sales)$shelf <- paste0("shelf=", rep(1:4, each = 2))
# Powers of two keep floating-point thresholds exact.
find <- function(data, ..., target = "rules") {
  apriori(data, support = 1 / 32, confidence = 0.25, minlen = 1 + (target == "rules"), target = target,
          control = list(verbose = FALSE), ...)
}
side <- function(sets) vapply(as(sets, "list"), function(x) paste(sort(x, method = "radix"), collapse = " "), "")
counts <- function(rules) as.list(setNames(quality(rules)$count, paste(side(lhs(rules)), ">", side(rhs(rules)))))
sets <- function(found) as.list(setNames(quality(found)$count, side(items(found))))
rules <- find(sales)
measures <- c("support", "confidence", "lift", "addedValue", "leverage", "conviction", "jaccard", "certainty",
              "kulczynski", "fishersExactTest")
write(toJSON(list(
  arules = as.character(packageVersion("arules")),
  baskets = vapply(baskets, paste, "", collapse = ""),
  rules = counts(rules),
  measures = as.list(interestMeasure(rules, measures, sales)),
  not_redundant = counts(rules[!is.redundant(rules)]),
  appearance = counts(find(sales, appearance = list(lhs = c("a", "d", "e"), rhs = c("c", "g"), default = "none"))),
  excluded = counts(find(sales, appearance = list(none = "e"))),
  requires = counts(subset(rules, lhs %in% c("d", "h"))),
  min_lift = counts(subset(rules, lift >= 1.75)),
  top = counts(head(rules, n = 5, by = "confidence")),
  levels = counts(filterAggregate(find(addAggregate(sales, "shelf", postfix = "")))),
  closed = sets(find(sales, target = "closed frequent itemsets")),
  maximal = sets(find(sales, target = "maximally frequent itemsets"))
), auto_unbox = TRUE, digits = NA), "answers.json")
