"""Turns off garbage collection in the fork server, which imports this module first.

Importing a framework creates about a million objects and no garbage, so collecting would only waste time.
"""

import gc

gc.disable()
