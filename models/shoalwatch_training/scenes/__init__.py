"""Training scenes: labelled footage, or drawn water, with more fish and much that is not a fish laid over it.

Most numbers in this package are the bounds of random draws, and stand beside the name of what is drawn. Lengths are in
pixels and colours in levels from 0 to 255, unless a module says otherwise. A seed gives the same scene only for as long
as the draws keep their order.
"""
