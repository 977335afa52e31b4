"""Results as neutral blocks, which the window, the command line and the report all render."""
