# %% [markdown]
# # Support vector machines
#
# Discriminant analysis models each class, and logistic regression models the probability of each.
# A support vector machine (SVM) models neither, and goes straight for the boundary. We shall see
# how in two dimensions, where it can be drawn, and then ask a question in sixty: **can a sonar echo
# tell a mine from a rock?**
#
# ## The margin
#
# Many lines separate two classes about equally well. The SVM takes the one with the widest empty
# strip around it, the **margin**. When classes overlap no strip is empty, so cases may trespass,
# and pay for how far they go. The fit minimises
#
# $$\tfrac12 \lVert w \rVert^2 + \text{cost} \sum_i \max(0,\ 1 - y_i f(x_i)),$$
#
# where $f(x) = w \cdot x + b$ is the **decision value** and $y_i$ is +1 or -1 for the two classes.
# The boundary is $f = 0$ and the edges of the margin are $f = \pm 1$. The first term wants a wide
# margin, and the second wants few trespassers. Here are the bills of two species of penguin.

# %%
import matplotlib.pyplot as plt
import numpy as np

import discrim
from discrim import discriminate

penguins = discrim.data.load("penguins")
bills = "species ~ bill_length_mm + bill_depth_mm"
linear = discriminate(bills, penguins, "svm", subset="species != 'Gentoo'", kernel="linear")
print(linear.summary())

# %% [markdown]
# ```r
# library(e1071)
# penguins <- as.data.frame(palmerpenguins::penguins)
# two <- droplevels(subset(penguins, species != "Gentoo"))
# linear <- svm(species ~ bill_length_mm + bill_depth_mm, two, kernel = "linear")
# summary(linear)
# coef(linear)[-1] / linear$x.scale$`scaled:scale`   # the weights, per millimetre
# ```
#
# The **support vectors** are the cases that touch the margin or trespass on it. There are 23, of
# which 21 trespass (`at_cost`) and 2 lie just on the edge. They alone hold the boundary in place:
# the other 196 birds pay nothing, and have no pull on it.
#
# The **decision function** is the rule itself. A bill 40 mm long and 18 mm deep scores
# `7.40 - 0.517 * 40 + 0.845 * 18`, or about 1.9. That is positive, so it is a vote for Adelie, the
# first name in `Adelie/Chinstrap`; and it is above 1, so it is clear of the margin.
#
# `cost` sets the balance between the two terms.

# %%
_, panels = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
for cost, ax in zip([0.05, 100], panels, strict=True):
    fit = linear.update(cost=cost)
    fit.plot("regions", ax=ax).set_title(f"cost = {cost}: {len(fit.support)} support vectors")
plt.show()

# %% [markdown]
# When trespass is cheap, the margin is wide and the line is a consensus of many birds. When it is
# dear, the margin is narrow and the line depends on a dozen, so another sample could move it more.
#
# ## Kernels
#
# The fit uses the data only through inner products of pairs of cases. Put another measure of
# similarity in their place, a **kernel**, and the same algorithm draws curves. The usual choice is
# the radial kernel, $\exp(-\gamma \lVert u - v \rVert^2)$. It builds the decision value from a bump
# around each support vector, and the larger `gamma` is, the narrower the bumps.
#
# In the thyroid data of the [last vignette](03_when_assumptions_fail.md), the ill lie on both sides
# of the well, so no line can divide them.

# %%
thyroid = discrim.data.load("thyroid")
thyroid["status"] = np.where(thyroid["Diagnosis"] == "Normal", "well", "ill")
kernels = {
    "linear": {"kernel": "linear"},
    "quadratic": {"kernel": "polynomial", "degree": 2, "coef0": 1},
    "radial, gamma = 0.5": {"kernel": "radial", "gamma": 0.5},
    "radial, gamma = 50": {"kernel": "radial", "gamma": 50},
}
_, panels = plt.subplots(2, 2, figsize=(10, 7.5), layout="constrained")
print(f"{'Error rate':<20} training  10-fold")
for (name, options), ax in zip(kernels.items(), panels.flat, strict=True):
    fit = discriminate("status ~ T4 + RT3U", thyroid, "svm", cross=10, seed=1, **options)
    print(f"{name:<20} {fit.confusion().error_rate:8.3f} {1 - fit.total_accuracy / 100:8.3f}")
    fit.plot("regions", ax=ax).set_title(name)
plt.show()

# %% [markdown]
# ```r
# data(thyroid, package = "mclust")
# thyroid$status <- factor(ifelse(thyroid$Diagnosis == "Normal", "well", "ill"))
# set.seed(1)
# fit <- svm(status ~ T4 + RT3U, thyroid, gamma = 50, cross = 10)   # the last row
# c(mean(fitted(fit) != thyroid$status), 1 - fit$tot.accuracy / 100)
# ```
#
# The second column comes from **cross-validation**: the patients are dealt into ten folds, and each
# fold is classified by a machine fitted to the other nine. The line is too stiff, and fails in both
# columns. The quadratic and the gentle radial kernel fit the shape of the data. With `gamma=50` the
# machine has memorised the patients. It has the best training error of the four, and on new cases
# it is about as bad as the line. So the training error cannot choose `gamma` or `cost`.
#
# ## Tuning
#
# Now the sonar data: 208 echoes from a metal cylinder (`M`) or a rock (`R`), each described by its
# energy in 60 frequency bands. We lock 68 echoes away, and cross-validate a grid of settings on the
# other 140. Both options act by ratios, so the grid should too. Centre `gamma` near its default,
# which is one over the number of columns.

# %%
sonar = discrim.data.load("sonar")
rng = discrim.RRandom(1)
train = sonar.iloc[rng.sample(len(sonar), 140)]
test = sonar.drop(train.index)

grid = {"gamma": [0.001, 0.003, 0.01, 0.03, 0.1], "cost": [0.1, 1, 10, 100]}
tuned = discrim.tune("Class ~ .", train, method="svm", grid=grid, seed=1)
print(tuned.summary())
tuned.plot()
plt.show()

# %% [markdown]
# ```r
# data(Sonar, package = "mlbench")
# set.seed(1)
# rows <- sample(nrow(Sonar), 140)
# train <- Sonar[rows, ]; test <- Sonar[-rows, ]
# grid <- list(gamma = c(0.001, 0.003, 0.01, 0.03, 0.1), cost = c(0.1, 1, 10, 100))
# set.seed(1)
# tuned <- tune(svm, Class ~ ., data = train, ranges = grid)
# summary(tuned)
# ```
#
# `error` is the mean over the ten folds, and `dispersion` is their standard deviation. Divide it by
# √10 for a rough standard error: about 0.03. So the winner's 0.121 is not clearly better than the
# three settings at 0.143, and we have found a good region more than a best point.
#
# Read the edges of the grid as well. At `cost=0.1` the error is 0.45, the share of rocks: the
# machine calls everything a mine. At `gamma=0.1` it has begun to memorise. And from `cost=10` to
# 100 nothing changes at the best `gamma`, because no case trespasses any longer. Had the error
# still been falling at an edge, we should have widened the grid.
#
# ## How good is the winner?
#
# The lowest of 20 noisy estimates is likely to be too low. That is why we kept some echoes back.

# %%
print(tuned.best_fit.confusion(test))
lda = discriminate("Class ~ .", train, method="lda")
print(f"LDA, for comparison: {lda.confusion(test).error_rate:.4f}")

# %% [markdown]
# ```r
# table(actual = test$Class, predicted = predict(tuned$best.model, test))
# mean(predict(MASS::lda(Class ~ ., train), test)$class != test$Class)
# ```
#
# The machine gets 57 of the 68 new echoes right, and misses only 2 of the 34 mines. Its error of
# 16% is above the 12% that tuning promised, and well below LDA's 28%. But its standard error is 4
# or 5 points, so "about one in six" is all that we can claim. With no cases to spare for a test
# set, use `discrim.cross_validate(tuned.best_fit)`, which repeats the whole search in each fold.
#
# ## What can go wrong
#
# **Unscaled variables.** A kernel measures distance, so a variable in large units drowns the rest.
# discrim standardises the columns by default, as e1071 does and scikit-learn's `SVC` does not. See
# what happens when grams meet millimetres:

# %%
sexing = "sex ~ bill_length_mm + bill_depth_mm + body_mass_g"
for scale in (True, False):
    fit = discriminate(sexing, penguins, "svm", scale=scale, cross=10, seed=1)
    print(f"scale={scale!s:<5}  10-fold error {1 - fit.total_accuracy / 100:.3f}")

# %% [markdown]
# ```r
# set.seed(1)
# svm(sex ~ bill_length_mm + bill_depth_mm + body_mass_g, penguins, scale = FALSE,
#     cross = 10)$tot.accuracy
# ```
#
# Without scaling the bills hardly count, and the error is nearly three times as large.
#
# **Decision values are not probabilities.** `predict_proba` turns them into probabilities with a
# logistic curve, fitted by a further cross-validation. It therefore depends on the seed, and near
# the boundary it can disagree with `predict`.
#
# **Unequal classes.** Every trespasser pays at the same rate, so the boundary is pushed into the
# smaller class. `class_weights=` changes the rates.
#
# **More than two classes.** There is then a machine for each pair, and they vote. The code is the
# same, but there is no longer one decision function to read.
#
# ## Exercises
#
# 1. Refit the linear machine for the penguins to its support vectors alone. Is it the same
#    line? Use `scale=False` for both fits, or the scaling will change with the rows.
# 2. Fit a cubic polynomial kernel to the thyroid data with the default `coef0=0`, and again with
#    `coef0=1`. Why is the first so poor?
#
# ## Answers
#
# **1.** Yes: 15 birds give the line that 219 did. (It is not the line that we began with, because
# the same cost weighs differently in millimetres.)

# %%
two = penguins.query("species != 'Gentoo'").dropna(subset="bill_length_mm")
whole = discriminate(bills, two, "svm", kernel="linear", scale=False, tolerance=1e-6)
for fit in (whole, whole.update(data=two.iloc[whole.support])):
    print(f"{fit.nobs:3} birds:", fit.linear_weights().squeeze().round(2).to_dict())

# %% [markdown]
# **2.** With `coef0=0` the kernel is $(\gamma\, u \cdot v)^3$, which has terms of the third degree
# only. Apart from its constant, the decision value then changes sign from one side of the centre
# to the other, so it cannot call both ends ill. `coef0=1` brings in the squares.

# %%
for coef0 in (0, 1):
    fit = discriminate(
        "status ~ T4 + RT3U", thyroid, "svm", kernel="polynomial", coef0=coef0, cross=10, seed=1
    )
    print(f"coef0={coef0}  10-fold error {1 - fit.total_accuracy / 100:.3f}")

# %% [markdown]
# Next: [SVM or logistic regression?](05_svm_or_logit.md)
