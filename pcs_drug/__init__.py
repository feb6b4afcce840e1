"""Which features predict a drug's effect, and would that finding survive other reasonable choices?"""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so that `--help` and worker processes pay only for what they touch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
