"""Gaussian elimination that never subtracts (Grassmann, Taksar and Heyman: GTH).

The system is M = diag(exits + row sums of moves) - moves. Removing a state leaves a smaller
system of the same form, whose pivots are again sums. So each entry of a solution has a small
relative error, however ill-conditioned M is.
"""


class Unsolved(Exception):
    """This method cannot vouch for an answer within its limits. Another one may."""
