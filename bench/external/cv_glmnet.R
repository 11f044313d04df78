# Usage: Rscript cv_glmnet.R folder cores ratio...
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
cores <- as.integer(arguments[2])
ratios <- as.numeric(arguments[-(1:2)])
if (cores > 1) doMC::registerDoMC(cores)

doubles <- function(name) readBin(name, "double", file.size(name) / 8)
y <- doubles("y")
x <- if (file.exists("X")) {
  matrix(doubles("X"), length(y))
} else {
  starts <- doubles("indptr")
  Matrix::sparseMatrix(
    i = doubles("indices"), p = starts, x = doubles("data"),
    dims = c(length(y), length(starts) - 1), index1 = FALSE
  )
}
set.seed(0)
groups <- if (file.exists("groups")) doubles("groups") + 1 else seq_along(y)
folds <- sample(rep_len(1:10, max(groups)))[groups]
weights <- if (file.exists("sample_weight")) doubles("sample_weight")
lowest <- if (file.exists("positive")) 0 else -Inf

times <- c()
while (sum(times) < doubles("repeat")) {
  start <- Sys.time()
  fits <- lapply(ratios, function(ratio) {
    cv.glmnet(
      x, y,
      weights = weights, alpha = ratio, lower.limits = lowest, foldid = folds, parallel = cores > 1
    )
  })
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
best <- fits[[which.min(sapply(fits, function(fit) min(fit$cvm)))]]
writeBin(c(min(times), as.numeric(coef(best, s = "lambda.min"))), "result")
