# %% [markdown]
# # Unbalanced classes and dementia
#
# Most people who are tested for a disease do not have it. A classifier can therefore be right most
# of the time and still miss many of the patients. **Which method best finds early cognitive
# impairment, and does it help to balance the classes?**
#
# The plan is that of Forslund and Öberg, *Jämförelse av klassificeringsmetoder på data från
# Betula-studien* (Umeå, 2017). They predicted dementia with linear discriminant analysis (LDA),
# boosted trees and support vector machines (SVM), with and without balancing, and found no clear
# winner. Their data are not public, so we put their question to another study.
#
# ## The data
#
# Craig-Schapiro and others (2011) measured proteins in the spinal fluid of 333 people. With age,
# sex and genotype there are 130 predictors. As in R, the second level of a response is the event
# whose odds are modelled, so we put `Impaired` second.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import discrim

people = discrim.data.load("ad_data")
people["Class"] = people["Class"].cat.reorder_categories(["Control", "Impaired"])
print(people["Class"].value_counts().to_string())

# %% [markdown]
# To call everyone a control is wrong only 91 times in 333, or 27%, and finds no patient at all.
# That rule is the **baseline**, which any method must beat.
#
# ## Three methods, one test set
#
# `compare` sets a quarter of each class aside, tunes each method by cross-validation on the rest,
# and tests them all on the same held-out rows.

# %%
methods = {
    "LDA": {"method": "lda"},
    "SVM": {"method": "svm", "grid": {"gamma": [0.001, 0.01], "cost": [1, 10]}, "folds": 5},
    "Boosting": {"method": "gtb", "interaction_depth": 2, "n_trees": 100},
}
once = discrim.compare("Class ~ .", people, methods, seed=1)
print(once.table[["error_rate", "lower", "upper"]].round(3))

# %% [markdown]
# The SVM seems best, but look at the 95% limits. With 84 test rows, each rate is uncertain by
# about nine points either way, and two of the three intervals include the baseline. One small test
# set cannot rank these methods.
#
# ## Every row as a test row
#
# Ten-fold cross-validation tests each person once, on a model that was tuned and fitted without
# them.

# %%
plain = discrim.compare("Class ~ .", people, methods, folds=10, seed=1)
measures = ["error_rate", "balanced_accuracy", "auc", "log_loss"]
print(plain.table[measures].round(3), end="\n\n")
print(plain.summary().only("tests", "by_class"))
plain.plot()
plt.show()

# %% [markdown]
# All three now beat the baseline, LDA only just. The first table judges them in four ways.
#
# - The **error rate** counts every person alike, so it is mostly about the controls.
# - **Balanced accuracy** is the mean of the two classes' recalls, where the **recall** of a class
#   is the share of it that was found. The baseline scores 0.5.
# - The **AUC** is the chance that a random patient gets a higher risk than a random control. It
#   needs no threshold, and by it the methods are all but equal.
# - The **log loss** punishes confident mistakes. LDA's is more than twice the others': with 130
#   predictors, its probabilities are far too sure of themselves.
#
# The tests of the **differences** allow for the folds sharing their training rows, and
# `p_adjusted` for making three comparisons. None is near significance. As in the Betula study, no
# method wins.
#
# The table **by class** holds the bad news. Boosting finds 94% of the controls but only 57% of the
# patients, and the others miss about a third. **Precision** asks the reverse question: of those
# whom the SVM calls impaired, 79% are.
#
# In R each method has its own call and its own `predict`. This is the loop for LDA. R draws other
# folds, so its figures are close to ours but not the same.
#
# ```r
# library(MASS); library(e1071); library(gbm)
# people <- transform(modeldata::ad_data, Class = relevel(Class, "Control"))
# set.seed(1)
# fold <- ave(seq_len(333), people$Class, FUN = function(i) sample(rep_len(1:10, length(i))))
# predicted <- people$Class
# for (k in 1:10) {
#   fit <- lda(Class ~ ., people[fold != k, ])
#   predicted[fold == k] <- predict(fit, people[fold == k, ])$class
# }
# prop.table(table(people$Class, predicted), 1)
# ```
#
# ## Balancing
#
# A method that minimizes mistakes gives the doubtful cases to the larger class. There are two
# common ways to make it treat the classes alike. **Undersampling** throws away controls until they
# are as few as the patients. **Weighting** keeps everyone, and makes a patient count for 242/91
# controls; for LDA, that means equal priors. Either is applied to the training rows only.

# %%
results = {"none": plain}
for balance in ["undersample", "weights"]:
    results[balance] = discrim.compare(
        "Class ~ .", people, methods, folds=10, balance=balance, seed=1
    )

tables = {
    balance: result.by_class["recall"].unstack(sort=False).join(result.table[measures[:3]])
    for balance, result in results.items()
}
print(pd.concat(tables, names=["balance"]).round(2).to_string())

# %% [markdown]
# ```r
# lda(Class ~ ., people, prior = c(0.5, 0.5))
# svm(Class ~ ., people, class.weights = 333 / (2 * table(people$Class)))
# ```
#
# The columns `Control` and `Impaired` are the recalls. Balancing finds more patients in every
# case, and always at the price of more false alarms. It does not raise the AUC: the methods rank
# people no better than before, and have only moved their thresholds.
#
# Weighting is the better bargain here. Undersampling leaves about 164 training rows for 130
# predictors, which costs the other two a little and LDA a great deal: its error rises above the
# baseline's.

# %%
plain.plot("roc")
plt.show()

# %% [markdown]
# Each point of a ROC curve is one threshold for calling a person impaired. Balancing mostly moves
# a method *along* its curve. Where to stand on it is a clinical question: how many false alarms
# is one more patient found worth?
#
# ## Which measurements matter?
#
# Boosting adds small trees one at a time, each fitted to what those before it got wrong. The
# training error goes on falling, so cross-validation must say when to stop. A variable's **relative
# influence** is its share of the improvement made by all the trees' splits.

# %%
boosted = discrim.discriminate(
    "Class ~ .", people, "gtb", n_trees=150, interaction_depth=2, cv_folds=5, seed=1
)
print(f"Best number of trees: {boosted.best_iteration}")
print(boosted.relative_influence.head(5).round(1).to_string())

_, panels = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
boosted.plot("error", ax=panels[0])
boosted.plot("influence", top=10, ax=panels[1])
plt.show()

# %% [markdown]
# ```r
# set.seed(1)
# coded <- transform(people, Class = as.integer(Class == "Impaired"))  # gbm wants 0 and 1
# boosted <- gbm(Class ~ ., "bernoulli", coded,
#                n.trees = 150, interaction.depth = 2, cv.folds = 5)
# gbm.perf(boosted, method = "cv")
# head(summary(boosted), 5)
# ```
#
# Here R gives the same numbers. Tau and amyloid β42 (`Ab_42`) lead, and they are the established
# markers of Alzheimer's disease in spinal fluid. Influence has no sign. For the direction, draw
# the **partial dependence**: the model's log odds of impairment as one variable moves, averaged
# over the others.

# %%
_, panels = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained", sharey=True)
for name, ax in zip(["tau", "Ab_42"], panels, strict=True):
    boosted.plot("dependence", variables=name, ax=ax)
plt.show()

# %% [markdown]
# The risk rises with tau and falls with amyloid.
#
# ## Three classes
#
# The Betula study had three classes, one much larger than the others. So has `thyroid`: 150 people
# with a normal gland, 30 with an underactive one and 35 with an overactive one. The calls are the
# same. Boosting now grows a tree for each class, and the SVM lets each pair of classes vote.

# %%
thyroid = discrim.data.load("thyroid")
untuned = {**methods, "SVM": {"method": "svm"}}
for balance in [None, "weights"]:
    result = discrim.compare("Diagnosis ~ .", thyroid, untuned, folds=10, balance=balance, seed=1)
    recall = result.by_class["recall"].unstack(sort=False)
    print(f"balance={balance}\n{recall.join(result.table['error_rate']).round(2)}\n")

# %% [markdown]
# The error rates are all low, but unbalanced LDA misses more than a quarter of each disease. Equal
# priors find more of both, at almost no cost among the normal. Weights help the SVM too. Boosting,
# which was already the best, does not change.
#
# ## What can go wrong
#
# - **Reporting only the error rate.** Give the baseline and the recall of each class as well.
# - **Balancing before splitting.** If patients are copied first, a copy trains the model that is
#   tested on its twin. Exercise 1 shows the damage.
# - **Believing balanced probabilities.** They describe a population in which half are ill, and
#   overstate the risk in any where fewer are.
# - **Carrying precision to another clinic.** Recall belongs to the test, but precision depends on
#   how common the disease is. In a general population, far more of the alarms would be false.
# - **Reading influence as cause.** Correlated proteins share their credit, and trees find some use
#   even for noise. `discrim.importance` measures what a variable adds on held-out rows.
#
# ## Exercises
#
# 1. Make the mistake: enter every patient three times, and then cross-validate boosting. Compare
#    its recall with that of `balance="oversample"`, which copies within the training rows.
# 2. Suppose that missing a patient is five times as bad as a false alarm. Fit LDA on `tau` and
#    `Ab_42` with and without that cost. What does it buy, and at what price?
#
# ## Answers
#
# **1.** Copying first seems to find 97% of the patients, because the trees have nearly always met
# the test row before. The honest figure is 76%.

# %%
patients = people[people["Class"] == "Impaired"]
copied = pd.concat([people, patients, patients], ignore_index=True)
trees = {"Boosting": methods["Boosting"]}
wrong = discrim.compare("Class ~ .", copied, trees, folds=10, seed=1)
right = discrim.compare("Class ~ .", people, trees, folds=10, balance="oversample", seed=1)
for name, result in {"Copied first": wrong, "Copied in each fold": right}.items():
    print(f"{name}: recall {result.by_class.loc[('Boosting', 'Impaired'), 'recall']:.2f}")

# %% [markdown]
# **2.** By leave-one-out, the missed patients fall from 40 to 15, and the false alarms rise from
# 28 to 82. The error rate is now worse than the baseline's, but the total cost falls from 5 · 40 +
# 28 = 228 to 5 · 15 + 82 = 157. When costs can be stated, this is more direct than balancing, and
# it leaves the probabilities alone.

# %%
markers = discrim.discriminate("Class ~ tau + Ab_42", people)
print(markers.leave_one_out().confusion, end="\n\n")
print(markers.update(costs={"Impaired": 5}).leave_one_out().confusion)

# %% [markdown]
# Next: [More genes than patients](07_more_genes_than_patients.md).
