"""Stochastic gradient boosting (Friedman 2001, 2002), with the trees of Ridgeway's gbm.

Candidate splits often tie in exact arithmetic, and then rounding picks the winner. To grow gbm's
trees, the sums and products that reach a tree must stay in the order in which they are written.
"""
