"""Continuous-time chains, fitted to records at uneven times."""
