"""Plots of a study's results.

Each draws on ``ax`` or on a new figure, and returns the Axes; ``ax.figure.savefig("plot.pdf")`` exports it. Colours
are Okabe and Ito's, and each comes with a shape of its own. No global setting of matplotlib is changed.
"""

import lazy_loader

# The names in __init__.pyi load on first use, so that a report can describe its charts without loading matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
