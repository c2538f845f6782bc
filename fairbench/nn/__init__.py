"""The trainer, encoders and adversary that every neural method shares.

Names load on first use, and those from `settings` import no numerical library.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
