# Usage: Rscript gam.R FOLDER
# For each NAME.train.csv, writes mgcv's fit and its standard error at the rows of NAME.grid.csv.
suppressMessages(library(mgcv))
for (file in Sys.glob(file.path(commandArgs(TRUE)[1], "*.train.csv"))) {
  rows <- read.csv(file)
  curve <- ncol(rows) == 2
  size <- min(if (curve) 40 else 100, nrow(rows) %/% 2)
  model <- if (curve) y ~ s(x0, k = size) else y ~ s(x0, x1, k = size)
  found <- predict(bam(model, data = rows), read.csv(sub("train", "grid", file)), se.fit = TRUE)
  write.csv(as.data.frame(found), sub("train", "fit", file), row.names = FALSE)
}
