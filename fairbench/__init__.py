"""A plugin-based benchmark for fair clinical prediction.

The public names are listed in `__init__.pyi` and load on first use, so that listing plugins imports no
numerical library.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
