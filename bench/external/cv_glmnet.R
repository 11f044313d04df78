# Usage: Rscript cv_glmnet.R folder cores ratio...
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
cores <- as.integer(arguments[2])
ratios <- as.numeric(arguments[-(1:2)])
if (cores > 1) doMC::registerDoMC(cores)

doubles <- function(name) readBin(name, "double", file.size(name) / 8)
family <- readLines("family")
y <- doubles("y")
if (family == "cox") y <- matrix(y, ncol = 2, dimnames = list(NULL, c("time", "status")))
x <- if (file.exists("X")) {
  matrix(doubles("X"), NROW(y))
} else {
  starts <- doubles("indptr")
  Matrix::sparseMatrix(
    i = doubles("indices"), p = starts, x = doubles("data"),
    dims = c(NROW(y), length(starts) - 1), index1 = FALSE
  )
}
set.seed(0)
groups <- if (file.exists("groups")) doubles("groups") + 1 else seq_len(NROW(y))
folds <- sample(rep_len(1:10, max(groups)))[groups]
weights <- if (file.exists("sample_weight")) doubles("sample_weight")
lowest <- if (file.exists("positive")) 0 else -Inf

times <- c()
while (sum(times) < doubles("repeat")) {
  start <- Sys.time()
  fits <- lapply(ratios, function(ratio) {
    cv.glmnet(
      x, y,
      family = family,
      weights = weights, alpha = ratio, lower.limits = lowest, foldid = folds, parallel = cores > 1
    )
  })
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
best <- fits[[which.min(sapply(fits, function(fit) min(fit$cvm)))]]
found <- unlist(lapply(c(coef(best, s = "lambda.min")), as.numeric))
writeBin(c(min(times), if (family == "cox") 0, found), "result")
