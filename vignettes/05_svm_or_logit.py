# %% [markdown]
# # SVM or logistic regression?
#
# Logistic regression is old, quick and easy to explain. The support vector machine (SVM) is newer
# and can bend its boundary. **When is the SVM worth the trouble?** One data set cannot say, since
# it shows only what happened once. In a simulation we choose the populations, repeat the whole
# analysis as often as we like, and know the best that any method could do.
#
# D. A. Salazar Blandón ran such a study for a master's thesis, *Comparación de máquinas de soporte
# vectorial vs. regresión logística* (Universidad Nacional de Colombia, 2012). We repeat a part of
# it, hold our figures beside the published ones, and then look for cases where the methods differ.
#
# ## One scenario
#
# A scenario is a population for each class and the number of training rows drawn from it. Here
# both are normal, with means one standard deviation apart. Each **replication** draws a training
# set, fits every method to it, and counts the mistakes on a fresh validation set.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from scipy.stats import norm

import discrim

scenario = discrim.Scenario([norm(0, 1), norm(1, 1)], sizes=[50, 50])
pair = {
    "logit": {"method": "logit"},
    "svm_radial": {"method": "svm", "grid": {"gamma": [0.01, 0.1, 1], "cost": [1, 10]}},
}
first = discrim.simulate({"shift of 1": scenario}, pair, 100, validation_factor=10, seed=1)
print(first.table[["mcr", "sd", "se", "bayes_error"]].round(4))

# %% [markdown]
# ```r
# library(e1071)
# draw <- function(n) data.frame(y = gl(2, n), x = c(rnorm(n, 0), rnorm(n, 1)))
# set.seed(1)
# rates <- replicate(100, {
#   train <- draw(50)
#   test <- draw(500)
#   logit <- glm(y ~ x, binomial, train)
#   radial <- tune.svm(y ~ x, data = train, gamma = c(0.01, 0.1, 1), cost = c(1, 10))$best.model
#   c(logit = mean((predict(logit, test) > 0) != (test$y == 2)),
#     svm_radial = mean(predict(radial, test) != test$y))
# })
# rowMeans(rates)
# ```
#
# `simulate` does not use R's random numbers, so R's means agree with ours only within the
# simulation's own error.
#
# - **`mcr`**, the misclassification rate, is the mean over the 100 replications.
# - **`sd`** is the spread of a single replication, and **`se`** is the standard error of the mean.
#   More replications shrink `se`. They do nothing to `sd`.
# - The **Bayes error** is the rate of the best possible rule, which knows the populations. Here it
#   cuts at 0.5 and errs with probability Φ(-0.5) = 0.3085. The classes overlap, and no method can
#   cure that. Judge a method by how far it lies above this floor.
#
# The SVM is tuned afresh in each training set, since tuning is a part of the method. Both methods
# meet the same data, so compare them by their paired differences:

# %%
print(first.differences("logit").round(4))

# %% [markdown]
# The SVM errs more often by 0.004. That is over three standard errors, so it is real, but it comes
# to four cases in a thousand.
#
# ## The thesis, repeated
#
# The thesis has logistic regression and SVMs with four kernels. We take its normal populations,
# N(0, 1) against N(d, 1), and its Poisson ones, with means 1 and d. A larger d is an easier task.

# %%
methods = discrim.salazar_methods()
scenarios = discrim.salazar_scenarios(["normal", "poisson"], sizes=[(50, 50)])
study = discrim.simulate(scenarios, methods, 30, validation_factor=10, seed=1)
study.plot()
plt.show()

# %% [markdown]
# Four of the five curves follow the Bayes error closely. In both families the true log odds are a
# straight line in x, so logistic regression is the right model, and the most an SVM can do is find
# the same cut. The polynomial kernel does not manage even that.
#
# Some of the thesis's figures are quoted in [salazar_2012.csv](salazar_2012.csv), which lies
# beside this script.

# %%
folder = Path(__file__).parent if "__file__" in globals() else Path()  # a notebook has no file
ours = study.pivot().droplevel("p")
thesis = pd.read_csv(folder / "salazar_2012.csv", comment="#", index_col=ours.index.names)
thesis = thesis.loc[ours.index, ours.columns]

both = pd.concat({"ours": ours, "thesis": thesis}, axis=1).stack(0).droplevel(["n1", "n2"])
print(both.to_string(float_format="%.2f"), end="\n\n")
print("Mean absolute difference:")
print((ours - thesis).abs().mean().to_string(float_format="%.3f"))

# %% [markdown]
# For logistic regression and the linear and radial kernels, the two studies differ by about half a
# percentage point, in a table that was printed to whole points. The sigmoid kernel is a little
# further off.
#
# Both studies put the polynomial kernel last, but the thesis finds it far worse than we do. We
# could not recover its tuning grid, and exercise 1 shows that this kernel is very sensitive to the
# grid. The ranking repeats; those particular figures do not.
#
# ## Where the SVM wins: a boundary that is not a cut
#
# Let class 1 be Cauchy and class 2 normal. The Cauchy's tails are so heavy that very large values,
# as well as small ones, come from class 1. The best rule gives class 2 an *interval*, which takes
# two cuts. A linear method has only one.

# %%
three = {name: methods[name] for name in ["logit", "svm_linear", "svm_radial"]}
scenarios = discrim.salazar_scenarios("cauchy-normal", sizes=[(50, 50)])
tails = discrim.simulate(scenarios, three, 30, validation_factor=10, seed=1)
tails.plot()
plt.show()

# %% [markdown]
# The radial kernel is well ahead, while the linear SVM does no better than logistic regression.
# What wins is the shape of the boundary, and not the SVM's way of fitting it. `replication` hands
# back the data of any one run, so that we can see what the two methods did with it.

# %%
drawn = tails.replication("cauchy-normal, d = 2, n = 50 + 50", 0)
logit = discrim.discriminate("y ~ x1", drawn.training, "logit")
radial = discrim.tune("y ~ x1", drawn.training, "svm", grid=pair["svm_radial"]["grid"], seed=1)

_, panels = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
logit.plot("regions", ax=panels[0]).set(title="Logistic regression", xlim=(-5, 12))
radial.best_fit.plot("regions", ax=panels[1]).set(title="Radial SVM", xlim=(-5, 12))
plt.show()

# %% [markdown]
# The shading is the predicted class, and a few far points are out of view. Logistic regression
# gives the whole right tail to class 2. The SVM gives it back to class 1.
#
# ## Where the SVM wins: many variables, few rows
#
# Now the classes are multivariate normal with one covariance matrix, so the best boundary is flat
# again. But there are only 20 rows in each class, and up to 50 variables.

# %%
scenarios = discrim.salazar_scenarios(p=[2, 10, 20, 50], k=1, rho=0.5, d=1, sizes=[(20, 20)])
wide = discrim.simulate(scenarios, three, 50, validation_factor=10, seed=1)
print(wide)

# %% [markdown]
# The Bayes error falls a little as variables are added, yet every method gets worse: each variable
# is one more coefficient to estimate from the same 40 rows. Logistic regression suffers most. At p
# = 50 it errs 48% of the time, hardly better than a coin, against 40% for the linear SVM.
#
# The table of **trouble** says why. In 108 of the 200 replications some plane separated the
# training classes perfectly, so the likelihood had no maximum. The 50 warnings are from p = 50,
# where there are more coefficients than rows. Among all the planes that fit, logistic regression
# has no way to choose. The SVM takes the one with the widest margin.
#
# So the answer to our question has three parts. With a flat boundary and plenty of rows, use
# logistic regression: it is as accurate, and gives odds ratios too. With a curved boundary, a
# radial SVM finds the curve without being told its form. With nearly as many variables as rows,
# some penalty is needed, and the SVM has one built in.
#
# ## What can go wrong
#
# - **Training only once.** The thesis fits one training set in each cell and validates it 5,000
#   times. That measures one fitted rule very precisely, and says little about the method. Below
#   are four such studies of the same method and scenario. Each claims a standard error of 0.002,
#   and their rates run from 0.32 to 0.44.

# %%
small = {"20 + 20": scenario.with_sizes([20, 20])}
for seed in range(1, 5):
    once = discrim.simulate(small, {"svm": pair["svm_radial"]}, 1000, train_once=True, seed=seed)
    print("seed {}: mcr {:.3f}, se {:.3f}".format(seed, *once.table.iloc[0][["mcr", "se"]]))

# %% [markdown]
# - **Ranking by noise.** A difference of less than two of its standard errors may change sign
#   with the seed. Halving a standard error takes four times the replications.
# - **Comparing rates across designs.** With 20 and 100 rows, always naming the larger class errs
#   only 17% of the time. Read each rate against its own Bayes error, and look at `by_class`.
# - **Ignoring the fits that failed.** They have no rate, and may be the hard cases. The table of
#   trouble counts them.
# - **Trusting the scenarios too far.** A simulation speaks only of the populations in it, and
#   whoever chooses those can choose the winner.
#
# ## Exercises
#
# 1. Why is the polynomial kernel so poor? With normal classes and d = 2, try it with only small
#    values of `gamma`, and then with `coef0=1`.
# 2. In ten dimensions, let class 1 have `k` times the covariance of class 2. Which wins as `k`
#    grows: logistic regression, the radial SVM or QDA?
#
# ## Answers
#
# **1.** With e1071's defaults the kernel is (gamma · x · x')³, so the SVM sees only the cube of
# the standardized x. Cubing squeezes together the values near the middle, just where the cut
# belongs, and a small `gamma` shrinks them further, until the error is about what the thesis
# reports. `coef0=1` brings in the lower powers, and the error falls almost to the Bayes error.

# %%
cubic = methods["svm_polynomial"]
variants = {
    "as above": cubic,
    "small gamma": {**cubic, "grid": {"gamma": [0.001, 0.01], "cost": [1, 10]}},
    "coef0 = 1": {**cubic, "coef0": 1},
}
scenarios = discrim.salazar_scenarios("normal", d=2, sizes=[(50, 50)])
kernels = discrim.simulate(scenarios, variants, 30, validation_factor=10, seed=1)
print(kernels.table[["mcr", "se", "bayes_error"]].droplevel("scenario").round(3))

# %% [markdown]
# **2.** With equal covariances the best boundary is flat, and logistic regression wins. As `k`
# grows the task gets *easier*, since spread now tells the classes apart too, but only a curved
# boundary can use that. QDA is then the true model, and yet it does no better than the radial SVM:
# it must estimate two 10 by 10 covariance matrices from 50 rows each.

# %%
scenarios = discrim.salazar_scenarios(p=10, k=[1, 2, 3], rho=0.5, d=1, sizes=[(50, 50)])
spread = discrim.simulate(scenarios, {**pair, "qda": "qda"}, 30, validation_factor=10, seed=1)
print(spread)

# %% [markdown]
# Next: [Unbalanced classes and dementia](06_unbalanced_dementia.md).
