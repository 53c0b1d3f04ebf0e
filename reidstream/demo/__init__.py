"""A drawn site with walking figures and known truth, for `reidstream demo` and for tests."""
