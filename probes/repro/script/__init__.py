"""The parts from which `matrix.repro` puts a script together. They are read as text, and never imported.

A script is one flat file. It gets each definition that its stored call needs, from here or from the probe's own
modules, so that it judges as the probe did. A name that is defined here replaces one that the probe defines. The
other parts import from `for_torch`, and a Paddle script gets the same names from `for_paddle`.
"""
