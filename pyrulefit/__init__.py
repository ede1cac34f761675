"""Rule ensembles explained by exact Shapley values with credible intervals."""

import lazy_loader

# Names load on first use, so that the command line starts at once; __init__.pyi lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
