# %% [markdown]
# # From R to discrim
#
# Male and female penguins look much alike, and a sure answer takes a blood sample. **Can a ruler
# and a spring balance tell them apart?** We put the question to four methods, each with the R code
# that gives the same numbers. On the way we meet the three things that decide whether a ported
# script agrees with its original: formulas, factors and seeds.
#
# ## The data
#
# Kristen Gorman measured 344 adults of three species near Palmer Station, Antarctica.

# %%
import matplotlib.pyplot as plt

import discrim
from discrim import discriminate
from discrim.compat import RUnavailableError, to_r, verify

penguins = discrim.data.load("penguins")
print(penguins.head(4).to_string())

# %% [markdown]
# ```r
# library(MASS); library(e1071); library(gbm)
# penguins <- as.data.frame(palmerpenguins::penguins)
# ```
#
# A pandas `Categorical` is R's factor, and `NaN` is its `NA`. Rows count from 0, so our row 3,
# the bird that was never measured, is R's row 4.
#
# ## One call, and R's formula
#
# Every method is fitted by `discriminate(formula, data, method)`. The formula is R's, in quotes:
# `.`, `-`, `*`, `I()`, `poly()` and the rest [mean what they mean there](../docs/formulas.md).
# We begin with linear discriminant analysis (LDA), which looks for the weighted sum of the
# measurements on which the sexes lie farthest apart, relative to the spread within each.

# %%
formula = "sex ~ species + bill_length_mm + bill_depth_mm + body_mass_g"
lda = discriminate(formula, penguins, method="lda")
print(lda)

# %% [markdown]
# ```r
# formula <- sex ~ species + bill_length_mm + bill_depth_mm + body_mass_g
# fit <- lda(formula, penguins)
# fit
# ```
#
# The layout is that of `MASS::lda`, with one more line: 11 birds of unknown sex were left out.
#
# - The **prior probabilities** are the shares of the sexes in the sample.
# - The **group means** show that males are heavier by about 680 g, and have longer, deeper bills.
# - The **coefficients** are the weights of the sum, `LD1`. Males score high. The weights are in the
#   variables' own units, so that of body mass is small only because a gram is small.
#
# The factor `species` became two columns of zeros and ones, and its first level, Adelie, is the
# baseline. Both weights are negative. These are larger birds, so measurements that would mark an
# Adelie as male are less convincing in a Chinstrap or a Gentoo.
#
# ## Predictions

# %%
print(lda.predict_proba(penguins.head(4)), end="\n\n")
print(lda.confusion())

# %% [markdown]
# ```r
# predict(fit, head(penguins, 4))$posterior
# table(actual = penguins$sex, predicted = predict(fit, penguins)$class)
# ```
#
# `predict_proba` gives the probability of each class, and `predict` the class itself. Both return
# a row for every row you pass, under your own index, so the unmeasured bird keeps its place. In
# the **confusion table** the rows are the truth and the columns the verdict: 12 females were taken
# for males, and 14 males for females.
#
# ## Logistic regression, and the order of levels
#
# Logistic regression models the log odds of one class as a weighted sum. Which class? As in `glm`,
# the second level of the response, and the summary says so.

# %%
logit = discriminate(formula, penguins, method="logit")
print(logit.summary())

# %% [markdown]
# ```r
# summary(glm(formula, binomial, penguins))
# ```
#
# Each estimate is the change in the log odds of being male for one more unit of that variable,
# the others held fixed. A millimetre of bill depth adds 1.64, which multiplies the odds by about 5.
# The z value is the estimate over its standard error. Deviance measures misfit: the predictors
# bring it down from 461.6 to 127.3.
#
# ## Support vector machines and boosting
#
# A support vector machine (SVM) draws a boundary, here a curved one, from the cases that lie
# near it: the support vectors. Gradient tree boosting adds up many small decision trees, each
# fitted to what the earlier ones got wrong. Options keep R's names, with underscores for dots.

# %%
svm = discriminate(formula, penguins, method="svm", cost=1, seed=1)
gtb = discriminate(formula, penguins, method="gtb", n_trees=100, seed=1)
print(svm.n_support.to_string(), end="\n\n")
print(gtb.relative_influence.round(2).to_string())

# %% [markdown]
# ```r
# svm(formula, penguins, cost = 1)$nSV
#
# known <- subset(penguins, !is.na(sex))
# known$sex <- as.integer(known$sex == "male")   # gbm wants 0 and 1
# set.seed(1)
# summary(gbm(formula, "bernoulli", known, n.trees = 100), plotit = FALSE)
# ```
#
# The SVM rests on 117 of the 333 birds. **Relative influence** shares out the trees' improvement
# among the variables, in percent: body mass and bill depth do most of the work.
#
# The four methods are easiest to compare on a map. Here each is refitted to the Adelie penguins
# and those two variables; `update` changes what you name and keeps the rest.

# %%
fits = {"LDA": lda, "Logistic regression": logit, "SVM": svm, "Boosting": gtb}
_, panels = plt.subplots(2, 2, figsize=(10, 7.5), layout="constrained")
for (name, fit), ax in zip(fits.items(), panels.flat, strict=True):
    adelie = fit.update("sex ~ body_mass_g + bill_depth_mm", subset="species == 'Adelie'")
    adelie.plot("regions", ax=ax).set_title(name)
plt.show()

# %% [markdown]
# LDA and logistic regression draw nearly the same straight line. The SVM bends it, and the trees,
# which split one variable at a time, build a ragged staircase.
#
# ## Seeds
#
# Boosting shows each tree a random half of the rows, and yet we got R's numbers. That is because
# discrim carries R's random number generator: `seed=1` means `set.seed(1)` just before the call.
#
# A script that sets the seed once and then draws several times needs a stream, `RRandom`. Here
# one stream picks the training rows and then goes on into the fits.

# %%
complete = penguins.dropna()
rng = discrim.RRandom(1)
rows = rng.sample(len(complete), 222)
train = complete.iloc[rows]
test = complete.drop(train.index)
print("R's row numbers:", rows[:5] + 1)
for name, fit in fits.items():
    error = fit.update(data=train, seed=rng).confusion(test).error_rate
    print(f"{name:<20} {error * len(test):.0f} wrong of {len(test)}")

# %% [markdown]
# ```r
# complete <- na.omit(penguins)
# set.seed(1)
# rows <- sample(nrow(complete), 222)
# train <- complete[rows, ]; test <- complete[-rows, ]
# head(rows, 5)
# male <- test$sex == "male"
# sum(predict(lda(formula, train), test)$class != test$sex)
# sum((predict(glm(formula, binomial, train), test) > 0) != male)
# sum(predict(svm(formula, train), test) != test$sex)
# boosted <- gbm(formula, "bernoulli", transform(train, sex = as.integer(sex == "male")))
# sum((predict(boosted, test, n.trees = 100) > 0) != male)
# ```
#
# So the ruler and the balance get nearly nine in ten of these new birds right, and the flexible
# methods do no better than the straight lines. Do not rank the four on this: the standard error
# of each count is between 3 and 4 birds.
#
# ## Let R check it
#
# You need not compare digits by eye. `to_r` writes the R script for a fit, and it needs no R to do
# so. This is how the script for the boosted model begins:

# %%
print(to_r(gtb).split("\n\n# link")[0])

# %% [markdown]
# `verify` runs that script and compares every quantity. It is the only part of discrim that needs
# R, along with the Python package rpy2.

# %% tags=["needs-r"]
try:
    for name, fit in fits.items():
        print(f"--- {name} ---\n{verify(fit)}\n")
except RUnavailableError as error:
    print(error)

# %% [markdown]
# The **difference** is the largest gap between our numbers and R's, relative to R's largest entry.
# Arithmetic carries about 16 digits, so 1e-14 is rounding error, and your machine will show other
# values of that size. The exception is the profile limits, which R interpolates and discrim solves
# for. The last row stands for the tables of the canonical analysis, the subject of the next
# vignette. In a script, test `verify(fit).passed`.
#
# ## What can go wrong
#
# - **The levels are in another order.** A CSV file does not store the order, and both languages
#   then sort the labels. If the R script sets its own, do so too. Otherwise baselines and signs
#   change, as in exercise 1.
# - **Codes are taken for amounts.** `year` is a number and gets one slope. For a column for each
#   year after the first, write `factor(year)`, as in R.
# - **Positions are off by one.** `rng.sample(n, k)` is R's `sample(n, k) - 1`, ready for `iloc`.
# - **The script is older than R 3.6,** which changed `sample`. Use
#   `RRandom(1, sample_kind="Rounding")`.
# - **A name is wrong.** Nothing is silently ignored, and the message offers the nearest name:

# %%
try:
    discriminate("sex ~ species + body_mass", penguins)
except discrim.DiscrimError as error:
    print(error)

# %% [markdown]
# In a few awkward cases discrim departs from R on purpose. They are listed in
# [Differences from R](../docs/differences-from-r.md).
#
# ## Exercises
#
# 1. Make Gentoo the baseline species of the logistic regression. Which coefficients change? Does
#    the fit?
# 2. Boosting ranked body mass just above bill depth. Does that hold for seeds 1 to 5?
#
# ## Answers
#
# **1.** Only the intercept and the species coefficients, which are now differences from Gentoo.
# The deviance is still 127.30: it is the same model, written another way.

# %%
gentoo = logit.update(". ~ . - species + relevel(species, 'Gentoo')")
print(gentoo.coefficients.round(4).to_string())
print(f"Deviance: {gentoo.deviance:.2f}")

# %% [markdown]
# **2.** No. The two trade places from seed to seed, so report them as about equally influential. A
# seed makes a result repeatable; it does not make it certain.

# %%
for seed in range(1, 6):
    influence = gtb.update(seed=seed).relative_influence
    print(
        f"seed {seed}: mass {influence['body_mass_g']:.1f}, depth {influence['bill_depth_mm']:.1f}"
    )

# %% [markdown]
# Next: [Discriminant analysis from the start](02_discriminant_analysis.md).
