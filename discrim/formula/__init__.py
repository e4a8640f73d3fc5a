"""Formula text to terms, to a picklable blueprint, to a design matrix. Knows no method."""
