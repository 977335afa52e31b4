"""The user's own distribution, typed as code for drawing it from a uniform U."""
