# %% [markdown]
# # More genes than patients
#
# Four childhood cancers, the small round blue cell tumours, look alike under the microscope and
# need different treatments. Khan and others (2001) measured the expression of 2,308 genes in 83
# samples. **Can the genes tell the tumours apart, and how few would do?** With so many more
# columns than rows, the classical methods break down, and it is unusually easy to fool oneself.
#
# ## The data
#
# The classes are Burkitt lymphoma (BL), Ewing sarcoma (EWS), neuroblastoma (NB) and
# rhabdomyosarcoma (RMS). We keep the study's own division: 63 samples to learn from, and 20 that
# stay locked away until the end.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import discrim
from discrim import discriminate
from discrim.random import RRandom

khan = discrim.data.load("khan")
train, test = khan[:63], khan[63:]
print(train["tumour"].value_counts(sort=False).to_string())

# %% [markdown]
# ```r
# library(MASS)
# tumours <- function(y) factor(y, 1:4, c("BL", "EWS", "NB", "RMS"))
# train <- with(ISLR::Khan, cbind(tumour = tumours(ytrain), as.data.frame(xtrain)))
# test <- with(ISLR::Khan, cbind(tumour = tumours(ytest), as.data.frame(xtest)))
# ```
#
# ## One gene at a time
#
# `screen` tests each gene for a difference between the class means, and ranks the genes.

# %%
ranked = discrim.screen("tumour ~ .", train, test="anova")
print(ranked.drop(columns=["test", "n"]).head(5).to_string(float_format="%.3g"), end="\n\n")
print((ranked[["p", "p_adjusted"]] < 0.05).sum().to_string())

# %% [markdown]
# ```r
# p <- sapply(train[-1], function(x) oneway.test(x ~ train$tumour, var.equal = TRUE)$p.value)
# head(sort(p), 5)
# c(sum(p < 0.05), sum(p.adjust(p, "BH") < 0.05))
# ```
#
# The **statistic** is the F ratio of a one-way analysis of variance. If no gene mattered, about
# 115 of the 2,308 would still have p below 0.05. **`p_adjusted`** allows for that, by the method of
# Benjamini and Hochberg: of the 1,078 genes that it passes at 0.05, we expect at most 5% to be
# false leads.
#
# Read the means too. Three of the best five genes are high in EWS, and the other two in RMS. None
# singles out BL or NB, and those two overlap in every panel below. The best single genes need not
# make the best team.

# %%
best = discriminate(f"tumour ~ {' + '.join(ranked.index[:3])}", train)
best.plot("pairs")
plt.show()

# %% [markdown]
# ## All the genes at once
#
# Linear discriminant analysis (LDA) needs the inverse of the covariance matrix within classes. That
# matrix has 2.7 million distinct entries, and 63 rows in four classes give it a rank of only 59, so
# it has no inverse. MASS, and discrim with it, then works in those 59 directions and ignores the
# rest, although much of the difference between the classes lies there.
#
# **Regularized discriminant analysis** (RDA) instead shrinks every correlation towards zero by a
# share `gamma`. Any positive share makes the matrix invertible. At 1 the genes are treated as
# independent, which is called diagonal LDA. By default `gamma` is estimated from the data.

# %%
lda = discriminate("tumour ~ .", train, "lda")
rda = discriminate("tumour ~ .", train, "rda")
print(f"gamma = {rda.gamma:.2f}")
for fit in (lda, rda):
    held_out = discrim.cross_validate(fit, seed=1)
    print(f"{fit.method}: cross-validated error {held_out.error_rate:.3f}")

# %% [markdown]
# ```r
# lda(train[-1], train$tumour)  # warns that the variables are collinear
# ```
#
# LDA warns us, for the fit and again for its folds, and it misclassifies 16% of the held-out
# samples. RDA, with the correlations shrunk by about a third, misclassifies none. It never forms
# the large matrix, so the thousands of genes cost little time.
#
# ## How few genes would do?
#
# A test on a few dozen genes is cheaper than one on thousands. `screening_curve` cross-validates
# the whole procedure: in each fold it ranks the genes *on the training rows alone*, keeps the best
# few, fits, and predicts the held-out rows.

# %%
methods = {"LDA": {"method": "lda"}, "RDA": {"method": "rda"}}
sizes = [2, 5, 10, 20, 35, 50]
curve = discrim.screening_curve("tumour ~ .", train, methods, sizes=sizes, test="anova", seed=1)
print(curve.table["error_rate"].unstack().round(3))
curve.plot()
plt.show()

# %% [markdown]
# Two genes are too few for four classes. By 20, RDA makes no mistakes, although with 63 samples
# its interval still reaches above 5%. LDA keeps up as far as 35 genes, and at 50 its error leaps.
# A fold has about 57 training rows, so the covariance matrix is then nearly singular, and its
# inverse magnifies noise. RDA's shrinkage prevents just that.
#
# ## Selection bias
#
# Why rank the genes again in every fold? It would be simpler to choose them once and then
# cross-validate the model. To see what that does, give the samples labels that mean nothing, by
# dealing them at random into two groups. Any rule will then be wrong about half of all new cases.
# We deal eight times, and estimate the error of LDA on the ten best genes by leave-one-out.

# %%
rows = {}
for seed in range(1, 9):
    sham = train.drop(columns="tumour").assign(group=RRandom(seed).sample(["a"] * 32 + ["b"] * 31))
    lucky = discrim.screen("group ~ .", sham, test="anova").index[:10]
    biased = discriminate(f"group ~ {' + '.join(lucky)}", sham).leave_one_out()
    fair = discrim.screening_curve(
        "group ~ .", sham, ["lda"], sizes=[10], test="anova", folds="loo"
    )
    rows[seed] = {"chosen once": biased.error_rate, "in each fold": fair.table["error_rate"].item()}

errors = pd.DataFrame(rows)
print(errors.assign(mean=errors.mean(axis=1)).round(2))

# %% [markdown]
# ```r
# genes <- as.matrix(train[-1])
# sapply(1:8, function(seed) {
#   set.seed(seed)
#   group <- factor(sample(rep(c("a", "b"), c(32, 31))))
#   best <- function(rows) order(-abs(cor(genes[rows, ], as.integer(group[rows]))))[1:10]  # as by F
#   wrong <- sapply(1:63, function(i) {
#     kept <- best(-i)
#     predict(lda(genes[-i, kept], group[-i]), genes[i, kept])$class != group[i]
#   })
#   c(mean(lda(genes[, best(1:63)], group, CV = TRUE)$class != group), mean(wrong))
# })
# ```
#
# Chosen once, the genes appear to predict pure noise, with an error of about a third and in every
# one of the eight deals. Among 2,308 genes some will match any labels by luck. The row left out
# helped to choose them, so it is no longer a fair test. This is **selection bias**.
#
# Chosen in each fold, they err 55% of the time on average: no better than guessing, which is the
# truth. Notice also how that row scatters, from 0.37 to 0.83. With so few samples, even an honest
# estimate is a rough one.
#
# ## The test set, once
#
# Our choice is made: RDA on the best 20 genes. Only now do we unlock the test samples.

# %%
final = discriminate(f"tumour ~ {' + '.join(ranked.index[:20])}", train, "rda")
print(final.confusion(test))
final.plot("scores", newdata=test)
plt.show()

# %% [markdown]
# One of the 20 is wrong, a Ewing sarcoma taken for a rhabdomyosarcoma. So 20 genes out of 2,308 do
# nearly the whole job, though a test set this small is consistent with any true error up to 25%.
#
# In the picture the ellipses come from the training samples and the points are the test samples.
# Many lie outside their ellipse, because genes and axes alike were chosen to make the *training*
# classes compact. BL and NB overlap here, and part on the third axis.
#
# ## What can go wrong
#
# - **Any step that saw the labels is left outside the folds.** That goes for tuning and stepwise
#   selection as much as for screening. `cross_validate` repeats the search behind a fit from `tune`
#   or `stepwise`, but it cannot know that you chose the genes of a formula by looking.
# - **A perfect fit is taken as evidence.** With more columns than rows, a plane can separate almost
#   any labelling, as exercise 2 shows.
# - **The list of genes is taken as the truth.** Other samples would give another list that predicts
#   as well. See exercise 1.
# - **The probabilities are taken literally.** Many genes each add a little to the log odds, and the
#   sum runs to near certainty, even when the answer is wrong.
# - **The batch is the signal.** If each class was measured on its own day or in its own laboratory,
#   a classifier can learn that instead, and cross-validation will not notice. Where batches hold
#   several classes, `groups=` keeps each batch on one side of every split.
#
# ## Exercises
#
# 1. `curve.selected` gives the share of the folds that kept each gene. How many different genes
#    were ever among the best 20, and how many always were?
# 2. Fit a linear SVM to the sham labels, with all the genes. Compare its error on the training rows
#    with its cross-validated error.
#
# ## Answers
#
# **1.** Any two folds share most of their training rows, and still 38 genes pass through the best
# 20. Only 11 are there every time.

# %%
share = curve.selected[20]
print(f"Ever: {(share > 0).sum()}; always: {(share == 1).sum()}")

# %% [markdown]
# **2.** The plane fits the meaningless labels without one mistake, and is no better than a coin on
# held-out rows.

# %%
plane = discriminate("group ~ .", sham, "svm", kernel="linear")
held_out = discrim.cross_validate(plane, probabilities=False, seed=1)
print(f"Training: {plane.confusion().error_rate:.3f}; cross-validated: {held_out.error_rate:.3f}")

# %% [markdown]
# That is the end of the course. The [list of vignettes](README.md) leads back to the others.
