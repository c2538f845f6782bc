"""Decision rules that add an offset for each group to a score's log-odds, and the fit that chooses them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
