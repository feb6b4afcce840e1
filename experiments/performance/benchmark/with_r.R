# The jobs in glmnet and ranger: Rscript with_r.R KIND INPUT_FOLDER OUTPUT_FOLDER. processes.py describes the files.
suppressMessages({
  library(glmnet)
  library(ranger)
})

read_array <- function(path) {
  file <- file(path, "rb")
  on.exit(close(file))
  shape <- readBin(file, "double", readBin(file, "double", 1))
  values <- readBin(file, "double", prod(shape))
  if (length(shape) > 1) dim(values) <- shape
  values
}

write_array <- function(values, path) {
  shape <- if (is.null(dim(values))) length(values) else dim(values)
  writeBin(as.double(c(length(shape), shape, values)), path)
}

by_row <- function(fits, f) do.call(rbind, lapply(fits, f))
each_drug <- function(inputs, f) lapply(seq_len(ncol(inputs$Y)), function(drug) f(inputs$Y[, drug]))

fit_cv <- function(X, y, weights, fold, l1_ratio) {
  cv <- cv.glmnet(X, y, weights = weights, foldid = fold + 1, alpha = l1_ratio)
  list(penalties = cv$lambda, errors = cv$cvm, chosen = cv$lambda.min, path = cv$glmnet.fit)
}

# Lim and Yu (2016): among penalties no smaller than CV's, and past the first rise, the one at which the folds agree best.
fit_escv <- function(X, y, weights, fold) {
  path <- glmnet(X, y, weights = weights)
  share <- weights / sum(weights)
  errors <- 0
  centred <- list()
  for (k in unique(fold)) {
    out <- fold == k
    fitted <- predict(glmnet(X[!out, ], y[!out], weights = weights[!out], lambda = path$lambda), X, s = path$lambda)
    errors <- errors + colSums(share[out] * (fitted[out, ] - y[out])^2)
    centred[[length(centred) + 1]] <- sweep(fitted, 2, colSums(share * fitted))
  }
  average <- Reduce(`+`, centred) / length(centred)
  size <- colSums(share * average^2)
  instability <- Reduce(`+`, lapply(centred, function(fitted) colSums(share * (fitted - average)^2))) / size
  best <- which.min(errors)
  allowed <- which(size[seq_len(best)] > 1e-20)
  falls <- which(diff(log(instability[allowed])) < -1e-6)
  if (length(falls)) {
    allowed <- allowed[falls[1]:length(allowed)]
    best <- allowed[which.min(instability[allowed])]
  }
  list(penalties = path$lambda, errors = errors, chosen = path$lambda[best], path = path)
}

fit_forest <- function(X, y, inputs) {
  ranger(
    x = X, y = y, num.trees = inputs$trees, mtry = inputs$draws, min.node.size = inputs$node_size,
    importance = "impurity", num.threads = 1, verbose = FALSE
  )
}

shares <- function(forest) forest$variable.importance / sum(forest$variable.importance)

linear <- function(inputs) {
  ones <- rep(1, nrow(inputs$X))
  fits <- each_drug(inputs, function(y) {
    if (inputs$escv) fit_escv(inputs$X, y, ones, inputs$fold) else fit_cv(inputs$X, y, ones, inputs$fold, inputs$l1_ratio)
  })
  function() list(
    penalties = by_row(fits, function(fit) fit$penalties[1:100]), # glmnet may stop early; the rest is then NA
    errors = by_row(fits, function(fit) fit$errors[1:100]),
    chosen = sapply(fits, function(fit) fit$chosen)
  )
}

forest <- function(inputs) {
  fits <- each_drug(inputs, function(y) fit_forest(inputs$X, y, inputs))
  function() list(
    fitted = by_row(fits, function(fit) predict(fit, inputs$X, num.threads = 1)$predictions),
    importance = by_row(fits, shares),
    nodes = sapply(fits, function(fit) sum(lengths(fit$forest$split.varIDs)))
  )
}

# glmnet gets a resample as weights on its distinct rows, which is faster for it than copies. Each linear fit chooses
# its penalty, but reports its selection at ours: on a flat CV curve two good penalties select quite different sets.
study <- function(inputs) {
  scores <- array(0, c(3, dim(inputs$folds)[2], ncol(inputs$X)))
  excess <- array(0, dim(inputs$our_penalties))
  for (b in seq_len(inputs$bootstraps)) {
    last <- NULL
    for (drug in seq_len(dim(scores)[2])) {
      rows <- which(inputs$counts[b, ] > 0 & !is.na(inputs$Y[, drug]))
      if (!identical(rows, last)) {
        last <- rows
        counts <- inputs$counts[b, rows]
        X <- inputs$X[rows, ]
        copies <- rep(rows, counts)
        copied <- inputs$X[copies, ]
      }
      y <- inputs$Y[rows, drug]
      for (model in 1:2) {
        fold <- inputs$folds[model, drug, b, rows]
        fit <- if (model == 1) fit_escv(X, y, counts, fold) else fit_cv(X, y, counts, fold, 0.5)
        ours <- which.min(abs(fit$penalties - inputs$our_penalties[model, drug, b]))
        excess[model, drug, b] <- fit$errors[ours] / fit$errors[match(fit$chosen, fit$penalties)] - 1
        scores[model, drug, ] <- scores[model, drug, ] + (fit$path$beta[, ours] != 0)
      }
      scores[3, drug, ] <- scores[3, drug, ] + shares(fit_forest(copied, inputs$Y[copies, drug], inputs))
    }
  }
  function() list(scores = scores / inputs$bootstraps, excess = excess)
}

sgsr <- function(inputs) {
  errors <- sapply(inputs$tried + 1, function(set) {
    min(cv.glmnet(inputs$X, inputs$Y[, 1], foldid = inputs$fold + 1, penalty.factor = 1 - inputs$sets[set, ])$cvm)
  })
  function() list(errors = errors)
}

arguments <- commandArgs(trailingOnly = TRUE)
paths <- list.files(arguments[2], "\\.bin$", full.names = TRUE)
inputs <- setNames(lapply(paths, read_array), tools::file_path_sans_ext(basename(paths)))
colnames(inputs$X) <- paste0("x", seq_len(ncol(inputs$X)))

set.seed(1)
invisible(compiler::enableJIT(0)) # the packages come compiled, and compiling this file must not be timed
warm_up <- list(
  coef(cv.glmnet(inputs$X[, 1:10], inputs$X[, 11], nfolds = 3))[, 1],
  ranger(x = inputs$X[, 1:10], y = inputs$X[, 11], num.trees = 2, num.threads = 1)
)
program <- get(arguments[1])
seconds <- sum(system.time(collect <- program(inputs))[c("user.self", "sys.self")])
if (!is.null(inputs$time_factor)) seconds <- seconds * inputs$time_factor
peak_kb <- as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
answers <- c(collect(), seconds = seconds, peak_kb = peak_kb)
for (name in names(answers)) write_array(answers[[name]], file.path(arguments[3], paste0(name, ".bin")))
