# %% [markdown]
# # When the assumptions fail
#
# Linear discriminant analysis (LDA) is the best possible rule when each class is normal and all
# have the same covariance matrix. Medical data seldom oblige: healthy people resemble one another,
# and the ill vary widely. **Can five blood tests diagnose a thyroid disorder, and what does it cost
# to assume too much?**
#
# The 215 patients have an underactive (`Hypo`), normal or overactive (`Hyper`) thyroid. `T4` and
# `T3` are thyroid hormones, and `RT3U` is a resin uptake test. `TSH` is the hormone that stimulates
# the gland, and `DTSH` is its change after an injection that should raise it.

# %%
import warnings

import matplotlib.pyplot as plt

import discrim
from discrim import discriminate

thyroid = discrim.data.load("thyroid")
lda = discriminate("Diagnosis ~ .", thyroid)
print(lda.leave_one_out().confusion)

# %% [markdown]
# ```r
# library(MASS)
# data(thyroid, package = "mclust")
# table(actual = thyroid$Diagnosis, predicted = lda(Diagnosis ~ ., thyroid, CV = TRUE)$class)
# ```
#
# An error rate of 9% sounds tolerable until you read the rows. All 19 mistakes are ill patients
# who were told that they are well, and there are only 65 ill patients.
#
# ## Finding the fault

# %%
print(lda.summary(full=True).only("group_sds", "log_determinants", "box_m"))

# %% [markdown]
# ```r
# aggregate(. ~ Diagnosis, thyroid, sd)
# sapply(split(thyroid[-1], thyroid$Diagnosis), function(x) log(det(cov(x))))
# ```
#
# Start with the standard deviations. That of `TSH` is 25 times as large in the `Hypo` patients as
# in the normal ones. A **log determinant** sums up a whole covariance matrix as the size of its
# cloud of points, and under LDA's assumption the three would be about equal. **Box's M** tests
# that, and rejects it. The test alone would be weak grounds, since in a large sample it rejects for
# harmless differences too. It is the size of these differences that matters.
#
# ## Quadratic discriminant analysis
#
# QDA keeps the normal distributions, but gives each class its own covariance matrix. The
# boundaries become curves. Two of the tests are enough to show it:

# %%
_, panels = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
for method, ax in zip(["lda", "qda"], panels, strict=True):
    pair = discriminate("Diagnosis ~ T4 + T3", thyroid, method=method)
    pair.plot("regions", ax=ax).set_title(method.upper())
plt.show()

# %% [markdown]
# LDA credits the tight normal group with the same spread as the rest, and so gives it too wide a
# band. QDA draws its boundary close around that group. With all five tests:

# %%
qda = lda.update(method="qda")
print(qda.leave_one_out().confusion)

# %% [markdown]
# ```r
# table(actual = thyroid$Diagnosis, predicted = qda(Diagnosis ~ ., thyroid, CV = TRUE)$class)
# ```
#
# The missed patients fall from 19 to 4, at the price of 4 false alarms. QDA has a price of its own:
# here it estimates 45 variances and covariances to LDA's 15, and that number grows with the square
# of the number of variables. With small classes, [RDA](../docs/discriminant-analysis.md#rda) offers
# a compromise.
#
# ## Logistic regression
#
# The other way out is to assume less. LDA's assumptions imply that the log odds of one class
# against another are linear in the predictors. Logistic regression assumes only that, and says
# nothing of how the predictors are distributed. They may be skewed, or be factors. Take the normal
# and overactive patients, and two tests:

# %%
logit = discriminate("Diagnosis ~ T4 + RT3U", thyroid, "logit", subset="Diagnosis != 'Hypo'")
print(logit.summary())
print(f"\n{logit.odds_ratios().drop('(Intercept)').round(2)}")

# %% [markdown]
# ```r
# two <- droplevels(subset(thyroid, Diagnosis != "Hypo"))
# logit <- glm(Diagnosis ~ T4 + RT3U, binomial, two)
# summary(logit)
# round(exp(cbind(coef(logit), confint(logit)))[-1, ], 2)
# ```
#
# An **odds ratio** is the exponential of a coefficient. At a given `RT3U`, each unit of `T4`
# multiplies the odds of an overactive thyroid by about 4. The limits come from the profile
# likelihood, and neither interval includes 1, which would mean no effect. (R interpolates them,
# where discrim solves for them, and prints 8.79 for our 8.78.)
#
# ## Separation
#
# Two tests did well, so let us add the other three. In `update`, as in R, a dot stands for what
# was there before.

# %%
separated = logit.update(". ~ . + T3 + TSH + DTSH")
print(separated.coef_table.round({"estimate": 2, "std_error": 0, "z": 3, "p": 3}))
print(f"Deviance: {separated.deviance:.3f}")

# %% [markdown]
# ```r
# separated <- update(logit, . ~ . + T3 + TSH + DTSH)
# summary(separated)
# ```
#
# The fit is perfect, and nothing is significant! Some weighted sum of the five tests puts every
# overactive patient on one side of a line and every normal one on the other. Doubling all the
# coefficients keeps that line and makes each prediction surer, so the likelihood rises for ever,
# and has no maximum. This is **separation**. The table records only where the program gave up, as
# we can see by stopping it sooner:

# %%
with warnings.catch_warnings(action="ignore", category=discrim.DiscrimWarning):
    for steps in (10, 15, 20, 25):
        print(f"{steps} iterations: T4 {separated.update(maxit=steps).coefficients['T4']:.1f}")

# %% [markdown]
# Every five iterations add about 20, with no end in sight. R prints the same table, and warns that
# it did not converge and that some probabilities are 0 or 1. Those are symptoms, which can be
# absent under separation or present without it. discrim tests for the condition itself, and keeps
# its finding in `separated.separation`.
#
# Do not drop the variables for their p-values: the trouble is that they predict too well for a
# sample of this size.
#
# ## Firth's remedy
#
# Firth (1993) added a small penalty to the likelihood, to remove most of the bias of its estimates.
# The penalty also keeps them finite. In a 2 x 2 table, it amounts to adding one half to each cell.

# %%
firth = separated.update(firth=True)
print(firth.coef_table.round(3))

# %% [markdown]
# ```r
# library(brglm2)
# summary(update(separated, method = "brglmFit"))
# ```
#
# Now the table can be read. `T4` and `RT3U` have effects like those of the two-test model, and the
# other three are uncertain. These are Wald tests, which are rough so close to separation. The
# probabilities are more believable too. Here is a borderline patient:

# %%
patient = {"RT3U": [105], "T4": [13.0], "T3": [2.5], "TSH": [1.0], "DTSH": [0.5]}
for name, fit in {"Separated": separated, "Firth": firth}.items():
    print(f"{name:<10} P(Hyper) = {fit.predict_proba(patient)['Hyper'].item():.3f}")

# %% [markdown]
# The separated fit is all but certain, on no good grounds. Firth's calls it a close case.
#
# To return to the question, we fit Firth's regression to all three classes, and leave out one
# patient at a time as before.

# %%
three = discriminate("Diagnosis ~ .", thyroid, method="logit", firth=True)
print(discrim.cross_validate(three, folds="loo").confusion)

# %% [markdown]
# It makes 8 mistakes, as QDA did, against LDA's 19. The tests diagnose about 96% of these patients
# correctly, and assuming equal covariances more than doubled the errors. Notice that this rule is
# linear too: LDA's fault was less that its boundaries were straight than where it put them.
#
# ## What can go wrong
#
# **Logistic regression has an assumption too.** Ask only whether a patient is ill. Both low and
# high `T4` mean illness, so the log odds cannot be a straight line in it.

# %%
straight = discriminate("Diagnosis != 'Normal' ~ T4", thyroid, method="logit")
curved = straight.update(". ~ . + I(T4^2)")
_, panels = plt.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
for (name, fit), ax in zip({"Straight": straight, "Curved": curved}.items(), panels, strict=True):
    print(f"{name:<9} deviance {fit.deviance:5.1f}, error rate {fit.confusion().error_rate:.3f}")
    fit.plot("calibration", ax=ax).set_title(name)
print(f"p for T4 in the straight model: {straight.coef_table.loc['T4', 'p']:.4f}")
plt.show()

# %% [markdown]
# ```r
# straight <- glm(Diagnosis != "Normal" ~ T4, binomial, thyroid)
# anova(straight, update(straight, . ~ . + I(T4^2)))
# ```
#
# The straight model has a significant slope, and is badly wrong. A **calibration plot** shows it:
# patients are grouped by predicted probability, and the share who are ill should follow the
# diagonal. Those whom the straight model thinks safest are nearly all ill. A squared term mends it.
#
# **The priors come from the sample.** Three in ten of these patients are ill, far more than in the
# population. For screening, give LDA or QDA the real shares with `prior=`. A logistic regression
# has the sample's shares built into its intercept.
#
# **QDA needs more cases than variables in every class,** and no variable that is constant within
# one. Otherwise it stops, and names the class.
#
# ## Exercises
#
# 1. The hormone levels are skewed. Does LDA catch up with QDA if you take their logarithms? (`DTSH`
#    can be as low as -0.7, so add 1 first.)
# 2. Missing an ill patient is ten times as bad as any other mistake. Tell LDA so, with `costs=`.
#    What changes?
#
# ## Answers
#
# **1.** No: each method gains just one patient. Logarithms can mend skewness, but the ill remain
# more varied than the well.

# %%
logs = "Diagnosis ~ RT3U + log(T4) + log(T3) + log(TSH) + log(DTSH + 1)"
for fit in (lda, qda):
    error = fit.update(logs).leave_one_out().error_rate
    print(f"{fit.method}: {error * len(thyroid):.0f} wrong")

# %% [markdown]
# **2.** The boundaries move towards the normal group, so 9 patients are missed instead of 19,
# with 2 false alarms. The model and its probabilities are the same; only the decisions differ.

# %%
cautious = lda.update(costs={"Hypo": {"Normal": 10}, "Hyper": {"Normal": 10}})
print(cautious.leave_one_out().confusion)

# %% [markdown]
# Next: [Support vector machines](04_support_vector_machines.md).
