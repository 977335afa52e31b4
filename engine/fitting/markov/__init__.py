"""Finite chains as models of sequences: orders, the reversible chain and drawn chains."""
