# %% [markdown]
# # Discriminant analysis from the start
#
# A laboratory has made 13 chemical measurements on 178 Italian wines from three cultivars of
# grape. **Does the chemistry give the cultivar away?** There are three questions in that one. Do
# the groups differ? In what way? And how often would we name the right cultivar for a new bottle?
# Discriminant analysis answers all three, and we shall build it up from a single variable.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import discrim
from discrim import discriminate

wine = discrim.data.load("wine")
print(wine["cultivar"].value_counts(sort=False).to_string())

# %% [markdown]
# To follow in R, save the table with `wine.to_csv("wine.csv", index=False)`.
#
# ```r
# library(MASS)
# wine <- read.csv("wine.csv", colClasses = c(cultivar = "factor"))
# ```
#
# ## Two groups, one variable
#
# Take cultivars 1 and 2, and measure only alcohol. Suppose that alcohol is normal in each, with
# different means and the same spread, and that a new bottle is as likely to be of one as of the
# other. Then the best rule is the obvious one: cut halfway between the means.

# %%
one = discriminate("cultivar ~ alcohol", wine, subset="cultivar != 3", prior="equal")
print(one.means.round(2))
print(f"\nCut-off: {one.cut_off.item():.2f}\n")
print(one.confusion())
one.plot("regions")
plt.show()

# %% [markdown]
# ```r
# two <- droplevels(subset(wine, cultivar != 3))
# one <- lda(cultivar ~ alcohol, two, prior = c(0.5, 0.5))
# mean(one$means)
# table(actual = two$cultivar, predicted = predict(one)$class)
# ```
#
# Above 13.01% we say cultivar 1. The two groups overlap, so 10 of the 130 wines fall on the wrong
# side. How much they overlap depends on one number: the gap between the means in within-group
# standard deviations, called the **Mahalanobis distance**, D. Each mean lies D/2 from the cut-off,
# so the theoretical error rate is the normal tail area beyond D/2.

# %%
print(f"D = {one.canonical.distances.iloc[0, 1] ** 0.5:.2f}")
print(one.error_rates().round(3).to_string())

# %% [markdown]
# The tail beyond 1.45 is 7.3%, close to the 7.7% that we counted. Everything that follows is this
# same idea, with a weighted sum of variables in the place of alcohol.
#
# ## Do the groups differ?
#
# Now take all three cultivars and all 13 variables. The full summary holds the tables of an SPSS
# `DISCRIMINANT` printout. We shall read them a few at a time, with `only`.

# %%
fit = discriminate("cultivar ~ .", wine)
report = fit.summary(full=True)
print(report.only("univariate", "manova"))

# %% [markdown]
# ```r
# x <- as.matrix(wine[-1])
# summary.aov(manova(x ~ cultivar, wine))
# summary(manova(x ~ cultivar, wine), test = "Wilks")
# ```
#
# The first table is SPSS's *Tests of Equality of Group Means*. **Wilks' lambda** is the share of a
# variable's sum of squares that lies within the groups: 1 if the means are equal, and near 0 if
# they are far apart. Flavanoids separate best (0.27) and magnesium worst (0.88).
#
# Thirteen separate tests ignore the correlations among the variables. The multivariate analysis of
# variance, **MANOVA**, makes one test of them all. Sums of squares become matrices, W within the
# groups and B between them, and lambda becomes det(W) / det(W + B). It is 0.019, far below that of
# any one variable. The other three rows weigh the same evidence in other ways, and agree.
#
# ## In what way do they differ?
#
# Among all weighted sums of the variables, find the one with the largest ratio of between-group to
# within-group sum of squares. That is the first **canonical function**, `LD1`. The second is the
# best of those uncorrelated with the first. Three means always lie in a plane, so with three
# groups there are no more.

# %%
print(report.only("eigenvalues", "tests", "centroids"))
fit.plot("scores")
plt.show()

# %% [markdown]
# ```r
# fit <- lda(cultivar ~ ., wine)
# fit$svd^2 * (3 - 1) / (178 - 3)   # the eigenvalues
# aggregate(predict(fit)$x, wine["cultivar"], mean)
# ```
#
# - An **eigenvalue** is that ratio of sums of squares. `LD1` has 69% of their total.
# - The **canonical correlation** is that of a function with the groups. Its square, 0.90 for
#   `LD1`, is the R² of an analysis of variance of the scores.
# - The **tests** ask how many functions we need. The first row tests both together, and repeats
#   the MANOVA. The second asks whether anything is left after `LD1`. Plenty is.
# - The **centroids** are the groups' mean scores, in within-group standard deviations. `LD1` puts
#   the cultivars in the order 1, 2, 3, and `LD2` sets cultivar 2 apart from the other two.
#
# To give the functions a chemical meaning, there are two tables, and they answer different
# questions.

# %%
print(report.only("standardized_coefficients", "structure_matrix"))
fit.plot("biplot")
plt.show()

# %% [markdown]
# ```r
# within <- residuals(lm(x ~ cultivar, wine))
# fit$scaling * sqrt(colSums(within^2) / (178 - 3))   # standardized coefficients
# cor(within, within %*% fit$scaling)                 # structure matrix
# ```
#
# A **standardized coefficient** is what a variable adds, given all the others, like a coefficient
# in a regression. The **structure matrix** holds plain correlations, within groups, between each
# variable and each function. Use it to name the functions. Wines low on `LD1` are rich in
# flavanoids and other phenols; wines high on `LD2` are strong in alcohol, proline and colour. The
# biplot tells the same story with arrows, which point towards the wines that have most of each
# variable. (Its correlations are taken over all the wines, and so are larger.)
#
# Look at `total_phenols` on `LD1`: its correlation is -0.34, but its coefficient is +0.27. It
# largely repeats `flavanoids`, and once they are in the sum it serves only as a correction. The
# coefficient alone would have told you the opposite of the truth about which wines have more.
#
# ## Classifying a bottle
#
# A wine goes to the nearest centroid, with a handicap in favour of the commoner cultivars. Bayes'
# rule makes this exact: the **posterior probability** of a group is proportional to its prior times
# exp(-D²/2), where D is the wine's Mahalanobis distance from the group's mean. These are the three
# wines about which the rule is least sure:

# %%
posterior = fit.predict_proba()
print(posterior.loc[posterior.max(axis=1).nsmallest(3).index].round(3))

# %% [markdown]
# ```r
# posterior <- predict(fit)$posterior
# round(posterior[order(apply(posterior, 1, max))[1:3], ], 3)
# ```
#
# To classify by hand, use `fit.classification_functions`, which SPSS calls *Fisher's linear
# discriminant functions*: work out one sum for each group and take the largest.
#
# ## How often will it be wrong?

# %%
print(report.only("confusion", "leave_one_out"))

# %% [markdown]
# ```r
# table(actual = wine$cultivar, predicted = lda(cultivar ~ ., wine, CV = TRUE)$class)
# ```
#
# The first table is perfect, but it marks the rule on the very wines that it was made to fit. This
# **resubstitution** rate is optimistic. In **leave-one-out** classification, each wine is judged by
# the rule fitted to the other 177, and 2 are missed. That 1.1% is the figure to report, remembering
# that a count of 2 is not precise.
#
# ## Do we need all 13 measurements?
#
# Stepwise selection starts with no variables and adds the one that lowers Wilks' lambda most, as
# long as its F is above 3.84. A variable whose F later falls below 2.71 goes out again. These are
# SPSS's defaults.

# %%
search = discrim.stepwise(fit)
print(search)
held_out = discrim.cross_validate(search.fit, folds="loo")
print(f"\n{held_out.confusion}")

# %% [markdown]
# Base R has no such search, but each F is an analysis of covariance. This is the second step's:
#
# ```r
# anova(lm(color_intensity ~ flavanoids + cultivar, wine))["cultivar", ]
# ```
#
# `wilks` is the lambda of the model so far, and `partial_wilks` is the factor by which the step
# shrank it. `tolerance` is the share of a variable's within-group variance that the others do not
# explain, for the most redundant variable in the model; near 0 it would warn of collinearity. Nine
# variables get in, and the first three do most of the work.
#
# The choice of variables is part of the fitting, so an honest error rate must make the choice
# again without each wine. `cross_validate` does that for a fit that came from `stepwise`. It misses
# 3 wines, so we can drop four measurements at little cost.
#
# ## What can go wrong
#
# **Many variables and few cases.** With the wines, the optimistic and honest error rates were
# close. Here are 60 cases in two arbitrary groups, with 50 variables of pure noise. No rule can do
# better than 50% on new cases.

# %%
noise = pd.DataFrame(discrim.RRandom(1).rnorm(60 * 50).reshape((60, 50), order="F")).add_prefix("x")
noise["group"] = ["a", "b"] * 30
everything = discriminate("group ~ .", noise)
chosen = discrim.stepwise(everything).fit
rates = {
    "all 50, resubstitution": everything.confusion(),
    "all 50, leave-one-out": everything.leave_one_out(),
    "stepwise, leave-one-out after the search": chosen.leave_one_out(),
    "stepwise, search repeated for each case": discrim.cross_validate(chosen, folds="loo"),
}
for name, result in rates.items():
    print(f"{name:<42}{result.error_rate:.2f}")
print(f"MANOVA on the chosen variables: p = {chosen.canonical.manova.loc['Wilks', 'p']:.6f}")

# %% [markdown]
# Resubstitution finds an almost perfect rule in noise, and leave-one-out exposes it. But
# leave-one-out *after* a search is fooled too, as is the p-value, because every case had a say in
# choosing the variables. Only repeating the search brings the error back to about one half.
#
# **Another program's conventions.** The sign of a function is arbitrary, so SPSS or SAS may show a
# whole column negated. They also assume equal priors, where R and discrim use the shares in the
# sample: pass `prior="equal"` to match their classifications.
#
# **Unequal covariances.** LDA pools the groups' covariance matrices, and Box's M tests whether they
# are equal.

# %%
print(report.only("box_m"))

# %% [markdown]
# They are not, and still the rule misses only 2 wines: groups this far apart forgive a boundary
# that is slightly misplaced. The [next vignette](03_when_assumptions_fail.md) has data that do not.
#
# ## Exercises
#
# 1. Suppose that nine bottles in ten are of cultivar 2. Which way should the cut-off on alcohol
#    move, and what happens to the wines of cultivar 1?
# 2. The laboratory can afford three measurements. Compare the three that are best one at a time
#    with the first three of the stepwise search.
#
# ## Answers
#
# **1.** It moves up, from 13.01 to 13.39, since it now takes more evidence to name the rare
# cultivar. More of its wines are missed, and fewer of the common one's.

# %%
rare = one.update(prior={1: 0.1, 2: 0.9})
print(f"Cut-off: {rare.cut_off.item():.2f}")
print(rare.confusion().table)

# %% [markdown]
# **2.** The stepwise three do better. `od280_od315` is strong alone, but it follows `LD1`, as
# `flavanoids` does. Colour is weaker alone, but it follows `LD2`, and so adds something new. (Both
# rates are a little optimistic, since the variables were chosen on these wines.)

# %%
best_alone = fit.canonical.univariate["wilks"].nsmallest(3).index
for names in (best_alone, search.selected[:3]):
    three = fit.update("cultivar ~ " + " + ".join(names))
    print(f"{three.leave_one_out().error_rate:.3f}  {three.formula}")
