"""The fork server imports this first. A framework's import makes a million objects and no garbage."""

import gc

gc.disable()
