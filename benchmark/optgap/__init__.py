"""optgap scores controllers on solved trading games. `__init__.pyi` lists its public API.

The names load on first use: pytest imports this package at every start, and must not pay for NumPy.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
