"""Logistic discrimination: R's ``glm`` for two classes and ``nnet::multinom`` for more."""

from discrim.methods.logit.binary import BinaryLogitFit
from discrim.methods.logit.fit import LogitFit
from discrim.methods.logit.multinomial import MultinomialLogitFit

__all__ = ["BinaryLogitFit", "LogitFit", "MultinomialLogitFit"]
